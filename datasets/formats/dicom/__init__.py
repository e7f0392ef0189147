"""DICOM in four steps: `frames` reads headers, `stacks` groups them, `studies` chooses, `volume` decodes."""
