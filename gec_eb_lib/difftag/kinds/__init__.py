"""The kinds of system of Schmaltz et al."""
