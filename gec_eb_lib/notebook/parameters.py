"""A notebook's parameters, as Papermill passes them."""

import ast
from collections.abc import Mapping
from typing import Any

from gec_eb_lib.errors import GecError, unknown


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
