"""A notebook's parameters, as Papermill passes them and as people edit them in JupyterLab."""

import ast
import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError, unknown

# `./run lab` names the folder that it was started in. Commands take their paths from there.
START_VARIABLE = "GEC_EB_START"
PATHS = ("profile", "out", "results", "train", "dev", "test", "model", "hyp")
INJECTED = "# Parameters\n"  # how Papermill's cell begins


def parse_flag(name: str, value: object) -> bool:
    """Papermill passes `-p raw false` on as text, which Python would take for true."""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise GecError(f"{name} is {value!r}, but must be true or false")
    return word in ("true", "yes", "1")


def check_notebook_parameters(namespace: dict[str, Any], known: str = "") -> None:
    """Refuses a name that is not `known`, which Python would accept and Papermill only warns about.

    By default the names of the parameters' own cell are known. It also anchors the paths among them.
    """
    cells = [code for code in namespace.get("In", []) if _is_of_parameters(code)]
    injected = [cells.pop()] if cells and cells[-1].startswith(INJECTED) else []
    declaring = [code for code in cells if not code.startswith(INJECTED)][-1:]
    names = set(known.split()) or _assigned(declaring)
    if strangers := sorted(_assigned(declaring + injected) - names):
        raise GecError(unknown("parameter", strangers[0], names))
    for name in names.intersection(PATHS) if os.environ.get(START_VARIABLE) else ():
        namespace[name] = _anchored(namespace.get(name), is_made=name == "out")


def _is_of_parameters(code: str) -> bool:
    """It assigns literals, and does nothing else."""
    try:
        body = ast.parse(code).body
        values = [ast.literal_eval(line.value) for line in body if isinstance(line, ast.Assign)]
        return 0 < len(values) == len(body)
    except (SyntaxError, ValueError, TypeError):
        return False


def _assigned(cells: Iterable[str]) -> set[str]:
    names = (node for code in cells for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _anchored(value: Any, is_made: bool) -> Any:
    """A kernel works in its notebook's folder.

    What is not there is looked for where JupyterLab was started.
    """
    if not isinstance(value, str) or not (is_made and value or re.search(r"[/.]", value)) or glob.glob(value):  # noqa: PTH207
        return value
    there = str(Path(os.environ[START_VARIABLE], Path(value).expanduser()))
    return there if is_made or glob.glob(there) else value  # noqa: PTH207
