"""Imports point down the table in docs/architecture.md."""

import ast
import re
from pathlib import Path

import gec_eb_lib

LIBRARY = Path(gec_eb_lib.__file__).parent


def test_no_package_imports_one_above_it():
    table = (Path(__file__).parents[1] / "docs/architecture.md").read_text("utf-8").split("| package |")[1]
    rows = re.findall(r"^\| (`.*?`) \|", table.split("\n\n")[0], re.MULTILINE)
    height = {name: -number for number, row in enumerate(rows) for name in re.findall(r"\w+", row)}
    assert set(height) == {path.parent.name for path in LIBRARY.glob("*/__init__.py")}
    upward = []
    for package in height:
        for path in (LIBRARY / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("gec_eb_lib"):
                    imported = {f"{node.module}.{name.name}".split(".")[1] for name in node.names}
                    upward += [(path.name, i) for i in imported & set(height) if height[i] > height[package]]
    assert not upward
