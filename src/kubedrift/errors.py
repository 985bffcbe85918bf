"""The base class of errors that are shown to the user, and the safe wording of all others."""

import traceback
from pathlib import PurePath


class KubedriftError(Exception):
    """The run cannot go on. The message names the cause and never holds a Secret's value."""


def describe_bug(error: BaseException) -> str:
    """Says where an unexpected exception came from. Its message is left out, since it may quote a Secret."""
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input"
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{PurePath(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"internal error, please report it: {type(error).__name__} at {where}"


def describe_error(error: BaseException) -> str:
    """Returns a message for any exception that is safe to print."""
    return str(error) if isinstance(error, KubedriftError) else describe_bug(error)
