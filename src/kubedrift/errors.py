"""The root of every error that is the user's to act on."""


class KubedriftError(Exception):
    """The run cannot go on. The message names the cause and never holds a Secret's value."""
