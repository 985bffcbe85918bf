"""Makes an Application from an ApplicationSet's template, in the form in which the controller would write it."""

import re
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.application_sets import FREE_FORM_FIELDS, KEPT_WHEN_EMPTY, REQUIRED_IN_ITEMS
from kubedrift.knowledge.argocd import API_VERSION
from kubedrift.objects import Object, dig
from kubedrift.sources.argocd.generators import TEMPLATE, check
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

_NAME = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"


def with_defaults(own: Any, shared: Any, field: str = "") -> Any:
    """Returns a generator's own template, with the set's template wherever its own is empty."""
    if isinstance(own, dict) and isinstance(shared, dict) and field != "valuesObject":
        return shared | {name: with_defaults(value, shared.get(name), name) for name, value in own.items()}
    return shared if own is None or (not own and field not in KEPT_WHEN_EMPTY and shared is not None) else own


def patched(template: Object, patch_text: str) -> Object:
    """Applies a `templatePatch` that has been filled in. It replaces all lists but the finalizers, and no project."""
    document = next(iter(read_documents(patch_text, "spec.templatePatch")), None)
    if isinstance(document, ReadError):
        raise KubedriftError(f"spec.templatePatch gives text that is not YAML: {document.reason}")
    patch = {} if document is None or document.value is None else document.value
    result: Object = _merged(template, patch)
    check(result, TEMPLATE, ("spec", "templatePatch"))
    if added := dig(patch, "metadata", "finalizers"):
        result["metadata"]["finalizers"] = list(
            dict.fromkeys((*added, *(dig(template, "metadata", "finalizers") or ())))
        )
    return result | {"spec": {**(result.get("spec") or {}), "project": dig(template, "spec", "project")}}


def application(template: Object, namespace: str) -> Object:
    """Returns the Application for a template that has been filled in.

    It lacks the owner and the finalizer that the controller adds by itself. A live object keeps both anyway.
    """
    metadata = template.get("metadata") or {}
    if not re.fullmatch(_NAME, name := metadata.get("name") or ""):
        raise KubedriftError(f"it generates an Application named {name[:300]!r}, which is not a valid name")
    stated = {field: metadata[field] for field in ("labels", "annotations", "finalizers") if metadata.get(field)}
    return {
        "apiVersion": API_VERSION,
        "kind": "Application",
        "metadata": {"name": name, "namespace": namespace, **stated},
        "spec": normalized(template.get("spec") or {}),
    }


def normalized(spec: Object) -> Object:
    """Returns an Application's spec with the default project, and without the empty fields that mean nothing."""
    rest: Object = _without_empty(spec, "spec")
    return rest | {"project": rest.get("project", "default")}


def _without_empty(value: Any, field: str) -> Any:
    if field in FREE_FORM_FIELDS or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_without_empty(item, field) for item in value]
    fields = {name: _without_empty(inner, name) for name, inner in value.items() if inner is not None}
    kept = {name: inner for name, inner in fields.items() if inner or name in KEPT_WHEN_EMPTY}
    return dict.fromkeys(REQUIRED_IN_ITEMS.get(field, ()), "") | kept


def _merged(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    directive = patch.get("$patch", "merge")
    if directive not in ("merge", "replace", "delete"):
        raise KubedriftError("spec.templatePatch: $patch must be merge, replace or delete")
    if unknown := [
        name for name in patch if re.match(r"\$(retainKeys|setElementOrder/|deleteFromPrimitiveList/)", name)
    ]:
        raise KubedriftError(f"spec.templatePatch: the directive {unknown[0]} is not supported")
    merged = dict(value) if isinstance(value, dict) and directive == "merge" else {}
    for name, inner in patch.items() if directive != "delete" else ():
        merged[name] = _merged(merged.get(name), inner)
    return {name: inner for name, inner in merged.items() if inner is not None and name != "$patch"}
