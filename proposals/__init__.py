"""Enhancement, superpixels, grouping and the edge score: arrays in, arrays out."""
