"""Faults that the user can mend, as opposed to bugs."""

from collections.abc import Iterator
from contextlib import contextmanager


class GecError(Exception):
    """Shown as one message with no traceback, so it names the file, the line and the cause."""


class GecWarning(UserWarning):
    """The work went on, but its result may not be what the user meant."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts the file or line before the message of an error in the block."""
    try:
        yield
    except GecError as error:
        raise GecError(f"{place}: {error}") from error
