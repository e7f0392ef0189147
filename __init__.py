"""Finds, outlines and types brain tumours in MRI. Research software, not a medical device."""
