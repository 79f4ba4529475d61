"""Beam search in `beam`, and its fast paths beside it."""
