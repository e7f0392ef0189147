"""Finding the scans and masks in a data folder, before anything is known of their labels."""
