"""An adaptive threshold, morphology, and a CNN with 1-bit weights."""
