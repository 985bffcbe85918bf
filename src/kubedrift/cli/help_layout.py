"""Lays out --help: examples first, and without the flags that few people need."""

import argparse
from collections.abc import Iterable, Mapping

_EXAMPLES = "examples:\n"
_RARE = "is_rare"


def example_lines(program: str, examples: Mapping[str, str]) -> str:
    """Returns the paragraph for a command's examples, each of which is its arguments and what they do."""
    return _EXAMPLES + "\n".join(f"  # {purpose}\n  {program} {arguments}" for arguments, purpose in examples.items())


def mark_as_rare(actions: Iterable[argparse.Action]) -> None:
    """Leaves flags out of --help. Unlike a suppressed flag, a shell still completes them."""
    for action in actions:
        vars(action)[_RARE] = True


class FullHelpFormatter(argparse.HelpFormatter):
    """Keeps paragraphs apart and examples as they are, and leaves room for long flags beside their help."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=32)
        # argparse leaves out the indent when it measures the names of commands, so their column would be too narrow.
        self._action_max_length = 14

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        fill = super()._fill_text
        paragraphs = text.split("\n\n")
        return "\n\n".join(each if each.startswith(_EXAMPLES) else fill(each, width, indent) for each in paragraphs)


class HelpFormatter(FullHelpFormatter):
    def add_arguments(self, actions: Iterable[argparse.Action]) -> None:
        super().add_arguments([action for action in actions if not vars(action).get(_RARE)])
