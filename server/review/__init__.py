"""What a reader makes of a case, and the answer, report and training set that follow from it."""
