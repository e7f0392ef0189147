"""The comparison of two visits: its result, and the words, table and picture that show it."""
