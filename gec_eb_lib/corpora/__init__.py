"""Corpora by name: where they lie, how they are fetched, read and split."""
