"""Builds settings from a TOML table, and says exactly what is wrong with one."""

import dataclasses
import math
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from gec_eb_lib.errors import GecError, unknown

T = TypeVar("T")
TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


def build(kind: type[T], table: object, where: str = "") -> T:
    """`kind` is a dataclass, and `where` the dotted key of `table`."""
    if not isinstance(table, dict):
        raise GecError(f"{where} must be a table, such as [{where}]")
    fields, hints = {field.name: field for field in dataclasses.fields(kind)}, get_type_hints(kind)  # type: ignore
    values = {}
    for name, value in table.items():
        key = f"{where}.{name}" if where else name
        if name not in fields:
            raise GecError(unknown(f"key in [{where}]:" if where else "key", name, fields))
        values[name] = _convert(hints[name], value, key)
        low, high = fields[name].metadata.get("bounds", (None, None))
        if low is not None and not (low <= value <= high and math.isfinite(value)):
            allowed = f"from {low} to {high}" if math.isfinite(high) else f"{low} or more"
            raise GecError(f"{key} is {value}, but must be {allowed}")
    for name, field in fields.items():
        if name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise GecError(f"[{where}] needs the key {name!r}")
    return kind(**values)


def _convert(hint: Any, value: Any, key: str) -> Any:
    if dataclasses.is_dataclass(hint):
        return build(hint, value, key)  # type: ignore[arg-type]
    if get_origin(hint) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(get_args(hint)[0], item, key) for item in items)
    if get_origin(hint) is dict:
        if not isinstance(value, dict):
            raise GecError(f"{key} must be a table, such as [{key}]")
        for name, item in value.items():
            if isinstance(item, dict) and item:  # TOML reads the dot of an unquoted key as a table
                raise GecError(f'in [{key}], write the name in quotes: "{name}.{next(iter(item))}"')
        return {name: _convert(get_args(hint)[1], item, f"{key}.{name}") for name, item in value.items()}
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise GecError(unknown(f"value of {key}:", str(value), get_args(hint)))
        return value
    if type(value) is hint or (hint is float and type(value) is int):
        return hint(value)
    raise GecError(f"{key} is {value!r}, but must be {TYPE_NAMES[hint]}")
