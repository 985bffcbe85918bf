"""Builds a kustomization with the user's own kustomize, or else the one inside kubectl."""

import shutil
from collections.abc import Sequence

from kubedrift.errors import KubedriftError
from kubedrift.manifests.load import parse, public_url
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.manifests.programs import render

_BUILDERS = (("kustomize", "build"), ("kubectl", "kustomize"))


def build(folder: str, flags: Sequence[str], *, show_secrets: bool) -> list[Manifest | Failure]:
    shown = public_url(folder) if "://" in folder else folder
    for name, verb in _BUILDERS:
        if program := shutil.which(name):
            command = [program, verb, *flags, "--", folder]
            output = render(f"{name} {verb}", command, show_secrets=show_secrets, public=[shown])
            return list(parse(output, f"<kustomize {shown}>"))
    raise KubedriftError("-k needs kustomize or kubectl, and neither is on PATH")
