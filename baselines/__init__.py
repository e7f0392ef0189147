"""The systems of four other papers, for comparison."""
