"""Objects without their bookkeeping, and with it put back for a write. Nothing here changes its input."""

import base64

from kubedrift.knowledge import bookkeeping
from kubedrift.knowledge.kinds import SECRET, WORKLOADS
from kubedrift.objects import Object, annotations_of, dig, kind_of


def comparable(body: Object) -> Object:
    """The object without status, server metadata and bookkeeping annotations."""
    metadata = {name: value for name, value in body["metadata"].items() if name not in bookkeeping.SERVER_METADATA}
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict) and not bookkeeping.ANNOTATIONS.isdisjoint(annotations):
        metadata["annotations"] = {k: v for k, v in annotations.items() if k not in bookkeeping.ANNOTATIONS}
        if not metadata["annotations"]:
            del metadata["annotations"]
    view = {**body, "metadata": metadata}
    view.pop("status", None)
    template = dig(view, "spec", "template", "metadata")
    if isinstance(template, dict) and template.get("creationTimestamp", "") is None and kind_of(body) in WORKLOADS:
        # The comparison skips it anyway. Taking it out lets plain equality prove a workload clean.
        template = {name: value for name, value in template.items() if name != "creationTimestamp"}
        view["spec"] = {**view["spec"], "template": {**view["spec"]["template"], "metadata": template}}
    return view


def stated(body: Object, namespace: str) -> Object:
    """What a manifest says about the object that it would be in `namespace`, which is empty at cluster scope."""
    view = comparable(body)
    view["metadata"].pop("namespace", None)
    if namespace:
        view["metadata"]["namespace"] = namespace
    return _with_string_data_folded(view) if kind_of(body) == SECRET else view


def _with_string_data_folded(secret: Object) -> Object:
    texts, data = secret.get("stringData"), secret.get("data") or {}
    if not (isinstance(texts, dict) and isinstance(data, dict)):
        return secret
    if not all(text is None or isinstance(text, str) for text in texts.values()):
        return secret  # Left as it is for validation to name.
    encoded = {key: base64.b64encode((text or "").encode(errors="replace")).decode() for key, text in texts.items()}
    return {**{name: value for name, value in secret.items() if name != "stringData"}, "data": data | encoded}


def for_update(target: Object, live: Object) -> Object:
    """The target as a PUT over exactly this version of the live object, whose bookkeeping stays."""
    metadata = {**target["metadata"], **{name: live["metadata"][name] for name in ("uid", "resourceVersion")}}
    body = {**target, "metadata": metadata}
    if "status" in live:
        body["status"] = live["status"]  # Without a status subresource, leaving it out would erase it.
    return with_annotations(body, {k: v for k, v in annotations_of(live).items() if k in bookkeeping.ANNOTATIONS})


def with_annotations(body: Object, annotations: dict[str, str]) -> Object:
    if not annotations:
        return body
    return {**body, "metadata": {**body["metadata"], "annotations": annotations_of(body) | annotations}}
