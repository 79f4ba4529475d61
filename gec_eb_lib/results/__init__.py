"""What a run leaves behind: its numbers, and the index of its models."""

from gec_eb_lib.results.results import Results

__all__ = ["Results"]
