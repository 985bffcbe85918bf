"""Makes argparse accept flags in the forms that kubectl accepts."""

import argparse
from collections.abc import Iterable, Iterator

_SPELLINGS = {True: ("true", "True", "TRUE", "t", "T", "1"), False: ("false", "False", "FALSE", "f", "F", "0")}
_ADVICE = {
    "--context": "; `diff --contexts` compares many clusters",
    "--selector": "; join requirements with commas, or write `key in (a,b)`",
}


def add_switch(
    parser: argparse._ActionsContainer,
    *names: str,
    help: str = argparse.SUPPRESS,
    default: bool | None = False,
    dest: str | None = None,
) -> None:
    """Adds a boolean flag that can be written as `--flag`, `--flag=true` or `--flag=false`.

    Each `name=value` form is a hidden flag of its own, because a flag with an optional value would consume the next
    argument.
    """
    bare = parser.add_argument(*names, action="store_true", default=default, dest=dest, help=help)
    for value, spellings in _SPELLINGS.items():
        flags = [f"{name}={spelling}" for name in names for spelling in spellings]
        parser.add_argument(
            *flags, action="store_const", const=value, default=default, dest=bare.dest, help=argparse.SUPPRESS
        )


def reword(parser: argparse.ArgumentParser, helps: dict[str, str]) -> None:
    """Replaces the help text of shared flags that mean something else in one command."""
    for flag, text in helps.items():
        parser._option_string_actions[flag].help = text


def normalize_arguments(parser: argparse.ArgumentParser, arguments: Iterable[str]) -> Iterator[str]:
    """Rewrites arguments that kubectl accepts into forms that argparse accepts.

    It handles combined short flags (`-Rf=dir`), underscores (`--field_manager`), a value that starts with a dash, and a
    trailing `--`.
    """
    flags = parser._option_string_actions
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            if positional := list(rest):
                yield from (word, *positional)
            return
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            word = name.replace("_", "-") + equals + value
        while len(word) > 2 and word[2] != "=" and word[:2] in flags and flags[word[:2]].nargs == 0:
            yield word[:2]
            word = f"-{word[2:]}"
        if word in flags and flags[word].nargs is None and (given := next(rest, None)) is not None:
            # A known flag in place of a value is a mistake, such as an empty shell variable after -n. It is passed on
            # unchanged, so that argparse reports it.
            is_value = given.startswith("-") and given.partition("=")[0] not in flags
            yield from [f"{word}={given}"] if is_value else [word, given]
        else:
            yield word


class LastValue(argparse.Action):
    """Stores a flag that takes one value. As in kubectl the last one wins, and a note says if another is dropped."""

    def __call__(self, _: object, args: argparse.Namespace, value: object, flag: str | None = None) -> None:
        if flag:
            record_value(args, max(self.option_strings, key=len), value)
        setattr(args, self.dest, value)


def record_value(args: argparse.Namespace, flag: str, value: object) -> None:
    """Remembers a value of a flag that takes only one, for `dropped_value_notes`."""
    vars(args).setdefault("single_values", {}).setdefault(flag, []).append(value)


def dropped_value_notes(args: argparse.Namespace) -> Iterator[str]:
    """Yields a note for each flag that was given different values. It shows none, since one may be a credential."""
    for flag, values in getattr(args, "single_values", {}).items():
        if any(value != values[-1] for value in values):
            yield f"{flag} takes one value and was given {len(values)}, so only the last counts" + _ADVICE.get(flag, "")


def with_defaults(defaults: Iterable[str], arguments: list[str]) -> list[str]:
    """Puts each of the `--flag=value` defaults before the arguments, unless those give that flag."""
    given = {word.partition("=")[0] for word in arguments}
    return [*(word for word in defaults if word.partition("=")[0] not in given), *arguments]
