"""The second paper's tables and its figure."""
