"""DICOM in steps: `frames` reads headers, `stacks` and `joining` group them, `studies` chooses, `volume` reads."""
