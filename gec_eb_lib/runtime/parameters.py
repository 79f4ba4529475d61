"""Parameters as people type them, on the command line or for Papermill."""

import re

from gec_eb_lib.errors import GecError


def parse_names(value: object) -> tuple[str, ...]:
    """Takes `ce,da`, `ce da`, `["ce", "da"]` as text, or a real list; repeats are dropped."""
    text = (
        " ".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
    )
    return tuple(dict.fromkeys(re.findall(r"[^\s,;\[\]()'\"]+", text.lower())))


def parse_seeds(value: object) -> tuple[int, ...]:
    names = parse_names(value)
    if bad := [name for name in names if not name.isdecimal()]:
        raise GecError(f"a seed is a whole number, 0 or more, and {bad[0]!r} is not")
    return tuple(dict.fromkeys(map(int, names)))
