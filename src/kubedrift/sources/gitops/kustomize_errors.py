"""Words a failure of kustomize for the user: the innermost cause, with the repository's own paths and no values."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from kubedrift.knowledge.kustomize import BASE_IN_ERROR, ERRORS, FILE_IN_ERROR
from kubedrift.manifests.load import parse
from kubedrift.manifests.model import Failure
from kubedrift.sources.gitops.kustomize_inputs import Inputs
from kubedrift.sources.programs import redact_error


def explain_build(stderr: str, inputs: Inputs, *, show_secrets: bool) -> str:
    """Returns the error of a build, which starts with the file or folder that caused it."""
    text, layer = _error_in(stderr), inputs.top
    while base := re.search(BASE_IN_ERROR, text.partition("\n")[0]):
        layer, rest = inputs.layers.get(Path(base[1]), layer), text[base.end() :]
        if 'accumulateDirectory: "' in text[: base.start()]:  # The error of a component is written as a Go string.
            rest = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], rest.removesuffix('"'))
        text = rest
    place = layer.document.source.file if layer.document else layer.tree.shown(layer.folder)
    if (file := re.search(FILE_IN_ERROR, text, re.DOTALL)) and (source := inputs.files.get(layer.copy / file[1])):
        failure = next((entry for entry in parse(source.read(), source.shown) if isinstance(entry, Failure)), None)
        if failure and not show_secrets:
            return f"{failure.source}: {failure.message}"
        place, text = source.shown, file[2]
    names = {str(copy): item.tree.shown(item.folder) for copy, item in inputs.layers.items()}
    for copy, source in inputs.files.items():
        names[str(copy)] = source.shown
        if copy.is_relative_to(layer.copy) and copy.parent != layer.copy:
            names[os.path.relpath(copy, layer.copy)] = source.shown
    text = re.sub("|".join(map(re.escape, sorted(names, key=len, reverse=True))), lambda path: names[path[0]], text)
    return f"{place}: {explain(text, names.values(), show_secrets=show_secrets)}"


def explain(stderr: str, public: Collection[str], *, show_secrets: bool) -> str:
    """Returns kustomize's error without the values that it may quote. `public` lists strings that are safe to show."""
    text = _error_in(stderr)
    if show_secrets:
        return " ".join(text.split())
    for pattern, wording in ERRORS:
        # Only the error's start is searched for a known one, since the rest may be quoted input.
        if (found := re.search(pattern, text, re.DOTALL)) and not re.search(r'\n|map\[|`|="', text[: found.start()]):
            return _without_blanks(found.expand(wording))
    return redact_error(f"error: {_without_blanks(text)}", public, lambda _: False)


def _error_in(stderr: str) -> str:
    """Drops the warnings that come before the error."""
    return re.sub(r"(?ims)\A.*?^error: ", "", stderr, count=1).strip() or "it gave no reason"


def _without_blanks(text: str) -> str:
    """Drops what kustomize writes for the parts that an object's ID lacks."""
    return re.sub(r"\.?\[no(?:Ns|Grp|Ver|Name|Kind)\]", "", text)
