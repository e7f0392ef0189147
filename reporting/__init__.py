"""Results out: pictures, masks, tables, DICOM objects and the PDF."""
