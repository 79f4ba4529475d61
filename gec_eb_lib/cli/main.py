"""The `gec-eb` command. Standard output is the command's own; all else goes to standard error."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from gec_eb_lib import __version__
from gec_eb_lib.cli import combine, compare, correct, data, init, report, reproduce, score, train
from gec_eb_lib.cli.options import Parser
from gec_eb_lib.errors import GecError, GecWarning

# As shells report a program that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings():
            _show_our_warnings_as_lines()
            args = _parser().parse_args(argv)
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would flush once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except GecError as error:
        _say(f"error: {error}")
        return 1
    except OSError as error:
        _say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except KeyboardInterrupt as interrupt:
        _say(str(interrupt) or "interrupted")
        return INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="gec-eb", description="Experiments on exposure bias in grammatical error correction."
    )
    parser.add_argument("--version", action="version", version=f"gec-eb {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (reproduce, train, report, score, compare, combine, correct, data, init):
        module.add_commands(subparsers)
    return parser


def _say(message: str) -> None:
    # Through tqdm, so that a progress bar is not written over.
    tqdm.write(f"gec-eb: {message}", file=sys.stderr)


def _show_our_warnings_as_lines() -> None:
    show_as_usual = warnings.showwarning
    shown: set[str] = set()

    def show(message: Warning | str, category: type[Warning], *place: Any, **options: Any) -> None:
        if not issubclass(category, GecWarning):
            show_as_usual(message, category, *place, **options)
        elif (line := " ".join(str(message).splitlines())) not in shown:
            shown.add(line)
            _say(f"warning: {line}")

    warnings.simplefilter("always", GecWarning)
    warnings.showwarning = show
