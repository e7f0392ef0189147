"""Reading masks from files and drawing them from shapes."""
