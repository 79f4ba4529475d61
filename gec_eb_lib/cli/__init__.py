"""The command line: argument parsing, and running notebooks in order."""
