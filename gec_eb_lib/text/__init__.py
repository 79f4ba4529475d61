"""Corpora, file formats, tokenisation and alignment. No torch."""
