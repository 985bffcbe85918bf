"""Reads a kpt package as `kpt live apply` does: which of its objects are deployed, and under which inventory."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.errors import KubedriftError
from kubedrift.knowledge.tools import INVENTORY_ID, KPTFILE, OWNING_INVENTORY, RESOURCE_GROUP, RESOURCE_GROUP_VERSION
from kubedrift.manifests.files import FileFinder
from kubedrift.manifests.load import load_stdin, parse, parse_file
from kubedrift.manifests.model import Failure, Manifest
from kubedrift.objects import Object, Source, annotations_of, dig, id_of, kind_of, labels_of
from kubedrift.prune.scope import Inventory, Scope
from kubedrift.sources.manifest_set import ManifestSet, SourceContext, stamp
from kubedrift.sources.undeployed import is_inventory_template, is_local_config
from kubedrift.yamlio.kyaml import KYAML


def read_package(folder: str) -> Iterator[Manifest | Failure]:
    """Yields the root Kptfile and the objects of every YAML file that .krmignore does not name, in subpackages too."""
    try:
        is_ignored = _ignore_rules(Path(folder, ".krmignore"))
    except (OSError, ValueError):
        yield Failure(Source(str(Path(folder, ".krmignore"))), "cannot be read as a list of patterns")
        return

    def admits(path: str, is_folder: bool) -> bool:
        relative = Path(os.path.relpath(path, folder))
        if relative.name == "Kptfile" and not is_folder:
            return len(relative.parts) == 1  # Only the root Kptfile can name the inventory.
        is_yaml = relative.suffix in (".yaml", ".yml")
        return (is_folder or is_yaml) and not is_ignored(relative.as_posix() + ("/" if is_folder else ""))

    for found in FileFinder(recursive=True, admits=admits).find(folder):
        yield from parse_file(found, KYAML)


def read_piped() -> Iterator[Manifest | Failure]:
    """Yields the objects of standard input, read as kpt does if they name an inventory, and else as kubectl does."""
    return load_stdin(_parse_piped)


def _parse_piped(data: bytes | str, name: str) -> Iterable[Manifest | Failure]:
    entries = list(parse(data, name))
    is_package = any(isinstance(entry, Manifest) and names_inventory(entry.body) for entry in entries)
    return parse(data, name, KYAML) if is_package else entries


def _ignore_rules(path: Path) -> Callable[[str], bool]:
    if not path.exists():
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(path.read_text("utf-8-sig").splitlines()).match_file


def names_inventory(body: Object) -> bool:
    """Tells whether the object makes its input a package. A ResourceGroup that lists objects is only an export."""
    return is_inventory_template(body) or (kind_of(body) == KPTFILE and bool(body.get("inventory")))


def as_package(files: ManifestSet, folder: str | None, context: SourceContext) -> ManifestSet:
    """Keeps the objects that kpt deploys, and adds the live inventory. `folder` is None for standard input."""
    cluster, options = context.cluster, context.options
    template = _inventory_template(files.manifests, folder)
    package = files._replace(entries=[e for e in files.entries if isinstance(e, Failure) or _is_deployed(e.body)])
    resource = cluster.resource(RESOURCE_GROUP_VERSION, RESOURCE_GROUP[1]) if template else None
    if template is None or resource is None:
        lack = "the cluster has no ResourceGroup kind" if template else "the package names none (see kpt live init)"
        if options.prune and not (options.selector or options.offline):
            raise KubedriftError(f"--prune takes its scope from kpt's inventory, but {lack}")
        # Pruning by -l must not reach into the inventory of another package.
        package = package._replace(prune_scope=Scope(admits=lambda live: OWNING_INVENTORY not in annotations_of(live)))
        is_worth_a_note = template and cluster.connection
        return package.noting(f"kpt's inventory is not kept up to date: {lack}") if is_worth_a_note else package
    inventory = _read_inventory(resource, template, context)
    for manifest in package.manifests:
        stamp(manifest.body, "annotations", {OWNING_INVENTORY: inventory.id})
    return package._replace(prune_scope=inventory.scope(), inventory=inventory)


def _read_inventory(resource: Resource, template: Object, context: SourceContext) -> Inventory:
    object_id = id_of(template)
    try:
        inventory = Inventory(resource, template, context.cluster.get(resource, object_id.namespace, object_id.name))
    except ApiError as error:
        if context.options.prune or not error.lacks_permission:
            raise KubedriftError(f"cannot read kpt's inventory: {error}") from None
        return Inventory(resource, template, None, is_readable=False)
    if inventory.live and labels_of(inventory.live).get(INVENTORY_ID) != inventory.id:
        raise KubedriftError(f"{object_id} has another inventory id in the cluster than in the package")
    return inventory


def _is_deployed(body: Object) -> bool:
    return not is_local_config(body) and kind_of(body) != RESOURCE_GROUP


def _inventory_template(manifests: list[Manifest], folder: str | None) -> Object | None:
    """Returns an empty ResourceGroup, made from the Kptfile's `inventory` or from the package's own ResourceGroup."""
    found = []
    for manifest in manifests:
        body = manifest.body
        if kind_of(body) == KPTFILE and body.get("inventory"):
            found.append((manifest, body["inventory"], dig(body, "inventory", "inventoryID")))
        elif kind_of(body) == RESOURCE_GROUP and not _is_in_subpackage(manifest, folder):
            found.append((manifest, body["metadata"], labels_of(body).get(INVENTORY_ID)))
    if not found:
        return None
    if len(found) > 1:
        raise KubedriftError(
            f"a kpt package has one inventory, not those at {found[0][0].source} and {found[1][0].source}"
        )
    manifest, fields, given_id = found[0]
    name, namespace = dig(fields, "name"), dig(fields, "namespace")
    if not all(isinstance(part, str) and part.strip(".") and "/" not in part for part in (name, namespace)):
        raise KubedriftError(f"{manifest.source}: kpt's inventory needs a name and a namespace")
    metadata = {"name": name, "namespace": namespace}
    metadata |= {key: fields[key] for key in ("labels", "annotations") if isinstance(fields.get(key), dict)}
    template = {"apiVersion": RESOURCE_GROUP_VERSION, "kind": RESOURCE_GROUP[1], "metadata": metadata}
    stamp(template, "labels", {INVENTORY_ID: str(given_id or f"{namespace}-{name}")})
    return template


def _is_in_subpackage(manifest: Manifest, folder: str | None) -> bool:
    if folder is None:
        return False
    between = Path(os.path.relpath(manifest.source.file, folder)).parents[:-1]
    return any(Path(folder, parent, "Kptfile").is_file() for parent in between)
