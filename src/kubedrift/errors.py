"""The root of every error that is the user's to act on."""


class KubedriftError(Exception):
    """The run cannot go on. The message names the cause and never holds a Secret's value."""


def describe_bug(error: BaseException) -> str:
    """Where an unexpected exception came from. Its message is left out, since it may quote a Secret."""
    if isinstance(error, MemoryError):
        return "there is not enough memory for this input"
    import traceback
    from pathlib import PurePath

    frames = traceback.extract_tb(error.__traceback__)[-3:]
    where = " < ".join(f"{PurePath(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
    return f"internal error, please report it: {type(error).__name__} at {where}"


def describe_error(error: BaseException) -> str:
    """What may be shown of any exception."""
    return str(error) if isinstance(error, KubedriftError) else describe_bug(error)
