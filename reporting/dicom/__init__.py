"""DICOM objects that hold results."""
