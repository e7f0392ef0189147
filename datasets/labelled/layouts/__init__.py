"""One module for each way of laying out a labelled set."""
