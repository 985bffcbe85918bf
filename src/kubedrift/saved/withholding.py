"""Secrets that are saved without their values, and so are compared by key."""

from kubedrift.compare.views import stated
from kubedrift.objects import Object, annotations_of

COMPARED_BY_KEY = "compared by key only: the snapshot holds no Secret values"


def without_values(secret: Object) -> Object:
    """Annotations are blanked too, since tools copy whole manifests into them."""
    return _with(secret, dict.fromkeys(secret.get("data") or (), ""), dict.fromkeys(annotations_of(secret), ""))


def with_values_of(manifest: Object, saved: Object) -> Object:
    """The saved Secret, on the assumption that each key it shares with the manifest has the manifest's value."""
    wanted = stated(manifest, "")
    data = wanted["data"] if isinstance(wanted.get("data"), dict) else {}
    return _with(
        saved,
        {key: data.get(key) or "" for key in saved.get("data") or ()},
        {key: annotations_of(wanted).get(key) or "" for key in annotations_of(saved)},
    )


def _with(secret: Object, data: Object, annotations: Object) -> Object:
    metadata = {**secret["metadata"], **({"annotations": annotations} if annotations else {})}
    return {**secret, "metadata": metadata, **({"data": data} if data else {})}
