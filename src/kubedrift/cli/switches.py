"""Boolean flags as Go programs read them: `--flag`, `--flag=true` and `--flag=false`."""

import argparse

_SPELLINGS = {True: ("true", "True", "TRUE", "t", "T", "1"), False: ("false", "False", "FALSE", "f", "F", "0")}


def add_switch(
    parser: argparse._ActionsContainer,
    *names: str,
    help: str = argparse.SUPPRESS,
    default: bool | None = False,
    dest: str | None = None,
) -> None:
    """Each `name=value` is a hidden flag of its own: one with an optional value would swallow the next argument."""
    bare = parser.add_argument(*names, action="store_true", default=default, dest=dest, help=help)
    for value, spellings in _SPELLINGS.items():
        flags = [f"{name}={spelling}" for name in names for spelling in spellings]
        parser.add_argument(
            *flags, action="store_const", const=value, default=default, dest=bare.dest, help=argparse.SUPPRESS
        )
