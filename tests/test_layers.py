"""Every module's imports point down the table in docs/architecture.md, and none closes a cycle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import gec_eb_lib

LIBRARY = Path(gec_eb_lib.__file__).parent
MODULES = {
    ".".join(path.relative_to(LIBRARY).with_suffix("").parts).removesuffix(".__init__"): path
    for path in LIBRARY.rglob("*.py")
    if not (path.parent == LIBRARY and path.name.startswith("__"))
}


def imported(path):
    """Also inside functions, and for type checking alone."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for name in node.names:
                whole = ".".join(filter(None, [getattr(node, "module", ""), name.name]))
                if (own := whole.removeprefix("gec_eb_lib.")) != whole and own != "__version__":
                    yield own if own in MODULES else own.rpartition(".")[0]


IMPORTS = {module: set(imported(path)) for module, path in MODULES.items()}


def test_no_module_imports_one_above_it():
    table = (
        (LIBRARY.parent / "docs/architecture.md").read_text("utf-8").split("| layer |")[1].split("\n\n")[0]
    )
    depth = {name: number for number, name in enumerate(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE))}
    layer = {module: module.partition(".")[0] for module in MODULES}
    assert set(depth) == set(layer.values())
    assert not [(a, b) for a in MODULES for b in IMPORTS[a] if depth[layer[b]] < depth[layer[a]]]


def test_there_is_no_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)
