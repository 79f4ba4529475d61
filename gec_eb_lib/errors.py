"""Faults that the user can mend, as opposed to bugs."""

import difflib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class GecError(Exception):
    """Shown as one message with no traceback, so it names the file, the line and the cause."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class NothingToShow(GecError):
    """The results lack the part that a table or figure is drawn from."""


class NotNeeded(NothingToShow):
    """Another exhibit shows all that this one would."""


class GecWarning(UserWarning):
    """The work went on, but its result may not be what the user meant."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts the file or line before the message of an error in the block."""
    try:
        yield
    except GecError as error:
        if place == "":
            raise
        raise GecError(f"{place}: {error}") from error


@contextmanager
def naming_warnings(place: object) -> Iterator[None]:
    """The same for its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for warning in caught:
        warnings.warn(f"{place}: " * (place != "") + str(warning.message), warning.category, stacklevel=4)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a mistyped name."""
    known = sorted(known)
    return f"unknown {kind} {name!r}" + (suggestion(name, known) or f"; use {', '.join(known)}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message, or nothing where no known name is close."""
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
