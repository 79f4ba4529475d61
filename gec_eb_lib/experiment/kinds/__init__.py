"""The kinds of system of Cao et al., and our own combinations of them."""
