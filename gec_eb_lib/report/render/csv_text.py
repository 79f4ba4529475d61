"""Tidy numbers as CSV. All text stays text."""

import pandas as pd


def as_csv(frame: pd.DataFrame) -> str:
    texts = {name: column.map(_inert) for name, column in frame.items() if column.dtype.kind == "O"}
    return frame.assign(**texts).to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in set("=+-@") else value
