"""Turns the ignore rules of Flux and Argo CD into ours. A rule that cannot be read hides nothing."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from kubedrift.compare.ignore import IgnoreRule, Removal
from kubedrift.differ import Origin
from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.manifests.model import Manifest
from kubedrift.manifests.selector import parse_selector
from kubedrift.objects import Object, annotations_of, id_of, kind_of, labels_of
from kubedrift.shapes import ListOf, Map, OrNull, Shape, shape_error
from kubedrift.sources.gitops.jq_syntax import parse_path
from kubedrift.sources.gitops.regexes import Regex, go_glob
from kubedrift.sources.gitops.removal import without_matches, without_pointer
from kubedrift.sources.manifest_set import ManifestSet
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_documents

RulesOf = Callable[[Manifest], Sequence[IgnoreRule]]

_TEXT, _TEXTS = OrNull(str), OrNull(ListOf(str))
_FLUX_TARGET = ("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector")
_FLUX_RULES = OrNull(ListOf(Map({"paths": _TEXTS}, {"target": OrNull(Map({}, dict.fromkeys(_FLUX_TARGET, _TEXT)))})))
_ARGOCD_LISTS = ("jsonPointers", "jqPathExpressions", "managedFieldsManagers")
_ARGOCD_RULE = Map(
    {}, {**dict.fromkeys(("group", "kind", "name", "namespace"), _TEXT), **dict.fromkeys(_ARGOCD_LISTS, _TEXTS)}
)
_CUSTOMIZATIONS = "resource.customizations"
_IGNORE_KEY = f"{_CUSTOMIZATIONS}.ignoreDifferences."


class _Rule(NamedTuple):
    """One entry of a tool's list."""

    selects: Callable[[Object], bool]
    # The namespace is tested apart from the rest, because a manifest may leave it out.
    in_namespace: Callable[[str], bool] | None
    removals: Sequence[Callable[[Object], Object]] = ()
    managers: Sequence[str] = ()
    is_whole: bool = False


def flux_rules(entries: Any) -> RulesOf:
    """Reads a Kustomization's `spec.ignore`, or a HelmRelease's `spec.driftDetection.ignore`. Raises KubedriftError."""
    _check(entries, _FLUX_RULES, "ignore")
    rules = []
    for index, entry in enumerate(entries or ()):
        try:
            rules.append(_flux_rule(entry["paths"] or [], entry.get("target") or {}))
        except KubedriftError as error:
            raise KubedriftError(f"ignore[{index}]: {error}") from None
    return partial(_rules_of, rules)


def argocd_rules(entries: Any, settings: Object) -> tuple[RulesOf, list[str]]:
    """Reads an Application's `ignoreDifferences` and the data of argocd-cm. Also returns why any cannot be read."""
    rules: list[_Rule] = []
    problems: list[str] = []
    for where, entry in (*_own_entries(entries, problems), *_shared_entries(settings, problems)):
        rules.append(_argocd_rule(entry, where, problems))
    return partial(_rules_of, rules), problems


def with_exemptions(release: ManifestSet, namespace: str) -> ManifestSet:
    """Marks the deployed objects of a HelmRelease that a rule ignores whole. Flux does not even recreate those."""

    def origin_of(manifest: Manifest) -> Origin | None:
        origin, where = release.origin_of(manifest), id_of(manifest.body).namespace or namespace
        if origin is None or not (origin.kind == "release" or origin.was_deployed):
            return origin
        whole = (rule for rule in release.ignore_rules(manifest) if rule.covers_whole_objects)
        return origin._replace(is_exempt=any(not rule.in_namespace or rule.in_namespace(where) for rule in whole))

    return release._replace(origin_of=origin_of)


def _rules_of(rules: Sequence[_Rule], manifest: Manifest) -> list[IgnoreRule]:
    found = []
    for rule in rules:
        if rule.selects(manifest.body):
            whole = IgnoreRule(in_namespace=rule.in_namespace)
            found += [whole] if rule.is_whole else []
            found += [whole._replace(removal=Removal(remove, manifest.body)) for remove in rule.removals]
            found += [whole._replace(manager=name) for name in rule.managers]
    return found


def _check(value: Any, shape: Shape, where: str) -> None:
    if error := shape_error(value, shape):
        path = format_path(error.path)
        raise KubedriftError(f"{where}{'.' if path[:1].isalpha() else ''}{path}: {error.reason}")


def _flux_rule(pointers: list[str], target: Object) -> _Rule:
    if malformed := [pointer for pointer in pointers if pointer and not pointer.startswith("/")]:
        raise KubedriftError(f"the path {malformed[0]!r} is not a JSON Pointer, which starts with /")
    regexes = {field: Regex(target[field]).matches_all_of for field in _FLUX_TARGET[:5] if target.get(field)}
    in_namespace = regexes.pop("namespace", None)
    labels, annotations = (parse_selector(target.get(field) or "") for field in _FLUX_TARGET[5:])

    def selects(body: Object) -> bool:
        group, _, version = body["apiVersion"].rpartition("/")
        names = {"group": group, "version": version, "kind": body["kind"], "name": body["metadata"]["name"]}
        is_named = all(matches(names[field]) for field, matches in regexes.items())
        return is_named and labels.matches(labels_of(body)) and annotations.matches(annotations_of(body))

    removals = [partial(without_pointer, pointer) for pointer in pointers if pointer]
    return _Rule(selects, in_namespace, removals, is_whole="" in pointers)


def _argocd_rule(entry: Object, where: str, problems: list[str]) -> _Rule:
    removals = [partial(without_pointer, pointer) for pointer in entry.get("jsonPointers") or ()]
    for expression in entry.get("jqPathExpressions") or ():
        try:
            removals.append(partial(without_matches, parse_path(expression)))
        except KubedriftError as error:
            problems.append(f"{where}: cannot read the jq expression `{expression.strip()}`: {error}")
    is_group, is_kind = (go_glob(entry.get(field) or "") for field in ("group", "kind"))

    def selects(body: Object) -> bool:
        group, kind = kind_of(body)
        return is_group(group) and is_kind(kind) and entry.get("name") in (None, "", body["metadata"]["name"])

    # Argo CD takes a manager's name literally, while our rules would take `*` for a wildcard.
    managers = [name for name in entry.get("managedFieldsManagers") or () if "*" not in name]
    return _Rule(selects, entry["namespace"].__eq__ if entry.get("namespace") else None, removals, managers)


def _own_entries(entries: Any, problems: list[str]) -> Iterator[tuple[str, Object]]:
    if error := shape_error(entries, OrNull(list)):
        problems.append(f"ignoreDifferences: {error.reason}")
        return
    for index, entry in enumerate(entries or ()):
        try:
            _check(entry, _ARGOCD_RULE, where := f"ignoreDifferences[{index}]")
            yield where, entry
        except KubedriftError as problem:
            problems.append(str(problem))


def _shared_entries(settings: Object, problems: list[str]) -> Iterator[tuple[str, Object]]:
    """Yields the rules of argocd-cm in the form of an Application's."""
    texts: dict[
        str, tuple[str, Any]
    ] = {}  # The keys are `group/Kind` or `Kind`. A key of its own outranks the old one.
    try:
        older = _read(settings.get(_CUSTOMIZATIONS), Map(others=OrNull(dict)), f"argocd-cm's {_CUSTOMIZATIONS}")
        for key, entry in older.items():
            texts[key] = f"{_CUSTOMIZATIONS} for {key}", (entry or {}).get("ignoreDifferences")
    except KubedriftError as problem:
        problems.append(str(problem))
    for name, text in settings.items():
        if name.startswith(_IGNORE_KEY):
            key = name.removeprefix(_IGNORE_KEY).replace("_", "/")
            texts["*/*" if key == "all" else key] = name, text
    for key, (name, text) in texts.items():
        try:
            lists = _read(text, _ARGOCD_RULE, where := f"argocd-cm's {name}")
        except KubedriftError as problem:
            problems.append(str(problem))
            continue
        group, slash, kind = key.rpartition("/")
        # Argo CD looks managers up under exactly `group/Kind` and `*/*`, and matches the other lists by glob.
        has_managers = key == "*/*" or (slash and "*" not in key)
        used = _ARGOCD_LISTS if has_managers else _ARGOCD_LISTS[:2]
        yield where, {"group": group, "kind": kind, **{field: lists.get(field) for field in used}}


def _read(text: Any, shape: Map, where: str) -> Object:
    """Parses a setting that holds a map as YAML."""
    _check(text, _TEXT, where)
    document = next(iter(read_documents(text or "", where)), None)
    if isinstance(document, ReadError):
        raise KubedriftError(f"{where} is not valid YAML")
    _check(value := document and document.value, OrNull(shape), where)
    return value or {}
