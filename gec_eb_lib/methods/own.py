"""A user's method, named "file.py:Class" or "module:Class". Only `OwnMethod.load` runs its code."""

import hashlib
import importlib.util
import symtable
import sys
import traceback
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from gec_eb_lib.errors import GecError, unknown


@dataclass(frozen=True)
class OwnMethod:
    """Holds the source as it was read, so that the code that runs is the code in the cache key."""

    path: Path
    package: str
    class_name: str
    source: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def load(self) -> Any:
        module = ModuleType(f"own_method_{self.digest[:8]}")
        module.__file__, module.__package__ = str(self.path), self.package
        sys.modules[module.__name__] = module  # dataclasses look their module up
        try:
            exec(compile(self.source, self.path, "exec"), vars(module))
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
            line = f", line {frames[-1].lineno}" if frames else ""
            raise GecError(f"{self.path}{line}: {type(error).__name__}: {error}") from error
        return getattr(module, self.class_name, None)


def find_method(location: str) -> OwnMethod:
    """Checks that the source is there, parses, and has the class."""
    where, _, class_name = location.rpartition(":")
    is_file = where.lower().endswith(".py")
    path = Path(where) if is_file else _module_file(where)
    try:
        source = path.read_bytes()
        names = symtable.symtable(importlib.util.decode_source(source), str(path), "exec").get_identifiers()
    except OSError as error:
        raise GecError(f"{path}: {error.strerror}") from error
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise GecError(f"{path}{line}: {error.msg}") from error
    except ValueError as error:
        raise GecError(f"{path}: it is not Python source in UTF-8") from error
    if not names:
        raise GecError(f"{path}: it has no class {class_name!r}")
    if class_name not in names:
        raise GecError(f"{path}: " + unknown("class", class_name, names))
    package = "" if is_file else where if path.stem == "__init__" else where.rpartition(".")[0]
    return OwnMethod(path, package, class_name, source)


def _module_file(name: str) -> Path:
    """Without importing the packages above it, which may import torch."""
    first, *rest = name.split(".")
    spec = importlib.util.find_spec(first) if first.isidentifier() and first != "__main__" else None
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if spec is None or not (spec.origin or "").endswith(".py"):
        raise GecError(f'no module {name!r} is installed; a file is named as in "my_method.py:MyMethod"')
    return Path(str(spec.origin))
