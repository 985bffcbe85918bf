"""Corrects managedFields for a Secret that was applied server-side with `stringData`.

The server records the applier as the owner of `stringData.KEY`, and whoever changes the value later as the owner of
`data.KEY`. These are two fields to it, so the applier stays on record for a value that is no longer its own.
"""

from kubedrift.objects import Object, dig


def without_overwritten_keys(entry: Object, entries: list[Object]) -> Object:
    """Returns an entry of managedFields without the keys of `stringData` that another manager has written since."""
    if not (applied := dig(entry, "fieldsV1", "f:stringData")):
        return entry
    # Times are in whole seconds. A tie counts as later, so that an edit is never missed.
    later = (other for other in entries if (other.get("time") or "") >= (entry.get("time") or ""))
    written = {key for other in later if other is not entry for key in dig(other, "fieldsV1", "f:data") or ()}
    kept = {key: node for key, node in applied.items() if key not in written}
    fields = {name: node for name, node in entry["fieldsV1"].items() if name != "f:stringData"}
    return entry | {"fieldsV1": fields | ({"f:stringData": kept} if kept else {})}
