"""Parameters as people type them, on the command line or for Papermill."""

import ast
import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from gec_eb_lib.errors import GecError


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a mistyped name."""
    known = sorted(known)
    return f"unknown {kind} {name!r}" + (suggestion(name, known) or f"; use {', '.join(known)}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message, or nothing where no known name is close."""
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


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


def parse_flag(name: str, value: object) -> bool:
    """Papermill passes `-p raw false` on as text, which Python would take for true."""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise GecError(f"{name} is {value!r}, but must be true or false")
    return word in ("true", "yes", "1")


def check_notebook_parameters(namespace: Mapping[str, Any]) -> None:
    """Refuses a parameter that the notebook does not declare, which Papermill only warns about.

    Papermill injects a cell that starts with "# Parameters" right after the declaring one.
    """
    cells = namespace.get("In", [])
    for declaring, injected in zip(cells, cells[1:], strict=False):
        if injected.startswith("# Parameters\n"):
            declared = _assigned_names(declaring)
            if strangers := sorted(_assigned_names(injected) - declared):
                raise GecError(unknown("parameter", strangers[0], declared))


def _assigned_names(code: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}
