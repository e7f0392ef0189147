"""Where cases are kept on disk."""
