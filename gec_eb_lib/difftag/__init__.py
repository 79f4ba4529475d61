"""Schmaltz et al. (2017): targets with diff tags, LSTMs over words and characters, and an SMT baseline."""
