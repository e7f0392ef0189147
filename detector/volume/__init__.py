"""From slices' predictions to lesions in 3D, their sizes, and the answer for the scan."""
