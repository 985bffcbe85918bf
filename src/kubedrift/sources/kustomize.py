"""Finds the program that builds kustomizations: the user's own kustomize, or else the one inside kubectl."""

import shutil

from kubedrift.errors import KubedriftError

_BUILDERS = (("kustomize", "build"), ("kubectl", "kustomize"))


def find_builder(needed_by: str) -> tuple[str, list[str]]:
    """Returns the name of the command that builds a kustomization, and its first words."""
    for name, verb in _BUILDERS:
        if program := shutil.which(name):
            return f"{name} {verb}", [program, verb]
    raise KubedriftError(f"{needed_by} needs kustomize or kubectl, and neither is on PATH")
