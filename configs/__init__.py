"""The shipped training recipes."""
