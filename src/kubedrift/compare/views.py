"""Removes the server's bookkeeping from an object for a comparison, and puts it back for a write."""

from kubedrift.compare.secrets import fold_string_data
from kubedrift.knowledge import bookkeeping
from kubedrift.knowledge.kinds import SECRET, WORKLOADS
from kubedrift.objects import Object, annotations_of, dig, kind_of


def comparable(body: Object) -> Object:
    """Returns the object without status, server metadata and bookkeeping annotations."""
    metadata = {name: value for name, value in body["metadata"].items() if name not in bookkeeping.SERVER_METADATA}
    annotations = metadata.get("annotations")
    if isinstance(annotations, dict) and not bookkeeping.ANNOTATIONS.isdisjoint(annotations):
        metadata["annotations"] = {k: v for k, v in annotations.items() if k not in bookkeeping.ANNOTATIONS}
        if not metadata["annotations"]:
            del metadata["annotations"]
    view = {**body, "metadata": metadata}
    view.pop("status", None)
    # The server returns an empty value as null or as "", depending on whether it has been stored since it was written.
    if isinstance(data := view.get("data"), dict) and None in data.values() and kind_of(body) == SECRET:
        view["data"] = {key: "" if value is None else value for key, value in data.items()}
    template = dig(view, "spec", "template", "metadata")
    if isinstance(template, dict) and template.get("creationTimestamp", "") is None and kind_of(body) in WORKLOADS:
        # Older servers print a null creationTimestamp in templates. Without it, `==` can prove a workload clean.
        template = {name: value for name, value in template.items() if name != "creationTimestamp"}
        view["spec"] = {**view["spec"], "template": {**view["spec"]["template"], "metadata": template}}
    return view


def stated(body: Object, namespace: str) -> Object:
    """Returns what a manifest states, in comparable form and in `namespace`, which is empty at cluster scope."""
    view = comparable(body)
    view["metadata"].pop("namespace", None)
    if namespace:
        view["metadata"]["namespace"] = namespace
    return fold_string_data(view)


def for_update(target: Object, live: Object) -> Object:
    """Returns the body of a PUT that replaces exactly this version of `live` with `target`."""
    metadata = {**target["metadata"], **{name: live["metadata"][name] for name in ("uid", "resourceVersion")}}
    body = {**target, "metadata": metadata}
    if "status" in live:
        body["status"] = live["status"]  # Without a status subresource, leaving it out would erase it.
    return with_annotations(body, {k: v for k, v in annotations_of(live).items() if k in bookkeeping.ANNOTATIONS})


def with_annotations(body: Object, annotations: dict[str, str]) -> Object:
    if not annotations:
        return body
    return {**body, "metadata": {**body["metadata"], "annotations": annotations_of(body) | annotations}}
