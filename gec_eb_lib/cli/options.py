"""What the commands' options have in common."""

import argparse
from typing import Any


class Parser(argparse.ArgumentParser):
    """An option with one value may be given once: argparse would silently keep the last."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.register("action", None, _StoreOnce)


class _StoreOnce(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, value: Any, option: Any = None) -> None:
        given = vars(namespace).setdefault("given", {})
        if self.dest in given and given[self.dest] != value:
            parser.error(f"{option} is given twice, as {given[self.dest]} and as {value}; it takes one value")
        given[self.dest] = value
        setattr(namespace, self.dest, value)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force",
        action="store_true",
        help="also replace files that gec-eb did not write, or that you changed",
    )


def add_style(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--style",
        choices=("paper", "slide"),
        default="paper",
        help="for two columns or for Beamer (default: paper)",
    )
    parser.add_argument("--bare", action="store_true", help="write each LaTeX table as a tabular alone")
