"""Faults that the user can mend, as opposed to bugs."""


class GecError(Exception):
    """Shown as one message with no traceback, so it names the file, the line and the cause."""


class GecWarning(UserWarning):
    """The work went on, but its result may not be what the user meant."""
