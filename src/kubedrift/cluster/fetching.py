"""Reads objects by GET or by paged LIST, whichever costs less."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from kubedrift.cluster.client import Client
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from kubedrift.cluster.rest import collection_path, is_object, object_path, unexpected
from kubedrift.concurrency import parallel_map
from kubedrift.objects import Object, ObjectId, dig, id_of

PAGE_SIZE = 500
_FEW_NAMESPACES = 3  # Up to this many are read one by one.
_FEW = 4  # Up to this many objects are read by GET, one after another.
_LISTED_PER_GET = 8  # About this many objects can be listed for the cost of one GET.
_GET_THREADS = 8
_RESTARTS = 3  # A list starts again at most this often after its continue token has expired.

Fetched = tuple[str, Object | Exception | None]


class Page(NamedTuple):
    """One reply to a paged LIST."""

    items: list[Object]
    is_last: bool
    remaining: int | None  # The number of objects after this page, if the server reports it.
    version: str  # The list's resourceVersion, from which a watch can start.


def get(client: Client, resource: Resource, namespace: str, name: str) -> Object | None:
    """Returns the object, or None if the server says that it does not exist."""
    path = object_path(resource, namespace, name)
    try:
        body = client.request("GET", path)
    except ApiError as error:
        if error.says_absent(name):
            return None
        raise
    if not is_object(body, resource.kind, namespace if resource.namespaced else "", name):
        raise unexpected(path, "the object that was asked for")
    return body


def get_many(client: Client, resource: Resource, namespace: str, names: Collection[str]) -> Iterator[Fetched]:
    """Yields each name once, with its object, with None if there is none, or with the ApiError of reading it."""
    wanted = dict.fromkeys(names)
    listable = (not resource.verbs or "list" in resource.verbs) and (namespace or not resource.namespaced)
    if len(wanted) > _FEW and listable:
        yield from _take_from_list(client, resource, namespace, wanted)
    yield from _get_each(client, resource, namespace, list(wanted))


def find_in_all_namespaces(client: Client, resource: Resource, ids: Collection[ObjectId]) -> dict[ObjectId, Object]:
    """Returns those of `ids` that one short list of all namespaces holds. It says nothing about the others."""
    if len(ids) > PAGE_SIZE or len({object_id.namespace for object_id in ids}) <= _FEW_NAMESPACES:
        return {}
    try:
        # Helm's stored releases are large Secrets, which would fill the page.
        page = next(pages(client, resource, "", "owner!=helm", 2 * len(ids) + 10))
    except ApiError:
        return {}  # For example, the user may read only some namespaces.
    return {object_id: item for item in page.items if (object_id := id_of(item)) in ids}


def list_objects(client: Client, resource: Resource, namespace: str, selector: str) -> Iterator[Object]:
    """Yields each object that matches the label selector once, even if the list has to start again."""
    seen = set()
    for page in pages(client, resource, namespace, selector, PAGE_SIZE):
        for item in page.items:
            key = (item["metadata"].get("namespace"), item["metadata"]["name"])
            if key not in seen:
                seen.add(key)
                yield item


def _take_from_list(client: Client, resource: Resource, namespace: str, wanted: dict[str, None]) -> Iterator[Fetched]:
    """Yields wanted objects from a LIST, and removes their names from `wanted`. Stops when GETs would be cheaper."""
    listed = 0
    try:
        for page in pages(client, resource, namespace, "", min(2 * len(wanted) + 10, PAGE_SIZE)):
            listed += len(page.items)
            for item in page.items:
                if (name := item["metadata"]["name"]) in wanted:
                    del wanted[name]
                    yield name, item
            if page.is_last:
                break
            # If the server does not say how many objects remain, assume as many as were listed so far.
            if not wanted or (page.remaining or listed) > _LISTED_PER_GET * len(wanted):
                return
    except ApiError:
        return  # Listing is forbidden or fails, so the remaining objects are read by GET.
    # The list is complete, so the names that are left do not exist.
    for name in list(wanted):
        try:
            object_path(resource, namespace, name)
        except ApiError:
            continue  # The name is invalid. It stays in `wanted`, so that `get` reports the error.
        del wanted[name]
        yield name, None


def _get_each(client: Client, resource: Resource, namespace: str, names: list[str]) -> Iterator[Fetched]:
    def fetch(name: str) -> Fetched:
        try:
            return name, get(client, resource, namespace, name)
        except ApiError as error:
            return name, error

    if len(names) <= _FEW:
        return map(fetch, names)
    # Each thread needs its own connection, and a TLS handshake costs as much as several GETs.
    threads = min(len(names) // _FEW + 1, _GET_THREADS)
    return parallel_map(fetch, names, threads, ahead=2 * threads)


def pages(
    client: Client, resource: Resource, namespace: str, selector: str, first_size: int, fields: str = ""
) -> Iterator[Page]:
    """Yields the pages of a LIST. It starts again if the continue token expires, so an object can appear twice."""
    path = collection_path(resource, namespace)
    size, token, restarts = first_size, "", 0
    tokens: set[str] = set()
    while True:
        query = {"limit": str(size), "labelSelector": selector, "fieldSelector": fields, "continue": token}
        try:
            reply = client.request("GET", path, query={key: value for key, value in query.items() if value})
        except ApiError as error:
            if error.code != 410 or not token or restarts == _RESTARTS:
                raise
            token, restarts, tokens = "", restarts + 1, set()
            continue
        items = _items(reply, resource, path)
        size, token = PAGE_SIZE, str(dig(reply, "metadata", "continue") or "")
        if token in tokens:
            raise unexpected(path, "the next page")
        tokens.add(token)
        version = str(dig(reply, "metadata", "resourceVersion") or "")
        yield Page(items, not token, dig(reply, "metadata", "remainingItemCount"), version)
        if not token:
            return
        items.clear()  # This frees the page before the next one is decoded.


def _items(reply: Object, resource: Resource, path: str) -> list[Object]:
    """Checks that a reply is a list of this resource, and returns its items."""
    items = reply.get("items") or []
    is_list = "metadata" in reply and isinstance(items, list)
    # Some built-in kinds leave `items` out of an empty list, and a CRD can give its lists any kind.
    is_right_kind = reply.get("kind") == f"{resource.kind}List" or (
        "items" in reply and "." in resource.group and reply.get("apiVersion") == resource.api_version
    )
    if not is_list or not is_right_kind or not all(dig(item, "metadata", "name") for item in items):
        raise unexpected(path, f"a list of {resource.plural}")
    for item in items:  # In a list of a built-in kind, the items lack apiVersion and kind.
        item["apiVersion"], item["kind"] = resource.api_version, resource.kind
    return items
