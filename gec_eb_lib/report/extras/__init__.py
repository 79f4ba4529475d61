"""Exhibits that neither paper has."""
