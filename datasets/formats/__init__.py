"""One module or folder for each file format that scans come in."""
