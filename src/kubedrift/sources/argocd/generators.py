"""Works out the parameters that an ApplicationSet's list, git, matrix and merge generators give.

A matrix makes one variant of its second generator for each result of its first. So each method here takes all the
variants of one generator, and returns a list of results for each. Their templates are then filled in together.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.fields.paths import format_path
from kubedrift.fields.values import canonical
from kubedrift.knowledge.application_sets import COMPUTED_GENERATORS, OTHER_GENERATORS
from kubedrift.manifests.selector import Requirement, Selector
from kubedrift.objects import Object, dig
from kubedrift.shapes import ListOf, Map, OrNull, Shape, shape_error
from kubedrift.sources.argocd.git_generator import GitGenerator, flattened, parameter_maps
from kubedrift.sources.argocd.go_templates import Job
from kubedrift.sources.argocd.set_templates import Templates, go_text

Place = tuple[str | int, ...]

MOST_APPLICATIONS = 5000
_MOST_DEPTH = 2  # Argo CD allows a matrix or merge within another, and no deeper.
_OPERATORS = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "absent"}

TEXT, TEXTS, TEXT_MAP = OrNull(str), OrNull(ListOf(str)), OrNull(Map(others=str))
TEMPLATE = Map({}, {
    "metadata": OrNull(Map({}, {"name": TEXT, "labels": TEXT_MAP, "annotations": TEXT_MAP, "finalizers": TEXTS})),
    "spec": OrNull(dict),
})  # fmt: skip
_PATHS = OrNull(ListOf(Map({"path": str}, {"exclude": OrNull(bool)})))
_EXPRESSION = Map({"key": str, "operator": frozenset(_OPERATORS)}, {"values": TEXTS})
_SELECTOR = OrNull(Map({}, {"matchLabels": TEXT_MAP, "matchExpressions": OrNull(ListOf(_EXPRESSION))}))
_GIT = {"revision": TEXT, "directories": _PATHS, "files": _PATHS, "pathParamPrefix": TEXT, "values": TEXT_MAP}
_OWN_TEMPLATE = {"template": OrNull(TEMPLATE)}
_GENERATOR = Map({}, {
    "list": OrNull(Map({}, {"elements": OrNull(ListOf(dict)), "elementsYaml": TEXT, **_OWN_TEMPLATE})),
    "git": OrNull(Map({"repoURL": str}, {**_GIT, **_OWN_TEMPLATE})),
    "matrix": OrNull(Map({"generators": list}, {**_OWN_TEMPLATE})),
    "merge": OrNull(Map({"generators": list, "mergeKeys": ListOf(str)}, {**_OWN_TEMPLATE})),
    "selector": _SELECTOR,
})  # fmt: skip


class Result(NamedTuple):
    """The parameters of one Application."""

    parameters: Object
    place: Place  # The list element or generator in the ApplicationSet that they come from.


_Results = list[list[Result]]


def check(value: object, shape: Shape, place: Place) -> None:
    if error := shape_error(value, shape):
        raise KubedriftError(f"{format_path((*place, *error.path))}: {error.reason}")


def kinds_of(generator: Object, place: Place) -> list[str]:
    """Checks an entry of `generators`, and returns the kinds that it has. It should have one."""
    check(generator, _GENERATOR, place)
    if kinds := [kind for kind in (*COMPUTED_GENERATORS, *OTHER_GENERATORS) if generator.get(kind) is not None]:
        return kinds
    raise KubedriftError(f"{format_path(place)} is none of {', '.join((*COMPUTED_GENERATORS, *OTHER_GENERATORS))}")


def others_in(generator: Object, kind: str, place: Place, depth: int = 1) -> Iterator[str]:
    """Checks a generator and those in it, and yields the kinds among them that only the controller can evaluate."""
    if kind in OTHER_GENERATORS:
        yield kind
    elif kind in ("matrix", "merge"):
        inner, where = generator[kind]["generators"], format_path((*place, kind))
        if depth > _MOST_DEPTH:
            raise KubedriftError(f"{where}: Argo CD allows only one matrix or merge within another")
        if len(inner) < 2 or (kind == "matrix" and len(inner) > 2):
            raise KubedriftError(f"{where} needs {'exactly' if kind == 'matrix' else 'at least'} two generators")
        for index, child in enumerate(inner):
            child_kind, *more = kinds_of(child, below := (*place, kind, "generators", index))
            if more:
                raise KubedriftError(f"{format_path(below)} is more than one generator")
            yield from others_in(child, child_kind, below, depth + 1)


class Generators(NamedTuple):
    """Evaluates generators that `others_in` has checked and found nothing in."""

    templates: Templates
    git: GitGenerator

    def results(self, generator: Object, kind: str, place: Place) -> list[Result]:
        return self._selected([generator], kind, place)[0]

    def _selected(self, variants: Sequence[Object], kind: str, place: Place) -> _Results:
        evaluate = {"list": self._list, "git": self._git, "matrix": self._matrix, "merge": self._merge}[kind]
        results = evaluate([variant[kind] for variant in variants], (*place, kind))
        return [_select(found, variant.get("selector")) for found, variant in zip(results, variants, strict=True)]

    def _child(self, variants: Sequence[Object], index: int, place: Place) -> _Results:
        """Evaluates the variants of one generator of a matrix or merge."""
        place = (*place, "generators", index)
        if not variants:
            return []
        # Parameters are filled into keys too, and so may have changed what was checked.
        kind = kinds_of(variants[0], place)[0]
        for variant in variants:
            is_alike = kinds_of(variant, place) == [kind] and _width(variant[kind]) == _width(variants[0][kind])
            if not is_alike or any(others_in(variant, kind, place)):
                raise KubedriftError(f"{format_path(place)}: a generator's structure cannot come from a template")
        return self._selected(variants, kind, place)

    def _list(self, variants: Sequence[Object], place: Place) -> _Results:
        results: _Results = []
        count = 0
        for variant in variants:
            found = []
            for index, element in enumerate(variant.get("elements") or ()):
                at = (*place, "elements", index)
                found.append(Result(element if self.templates.is_go else _flat_element(element, at), at))
            if (text := variant.get("elementsYaml") or "").strip() not in ("", "null"):
                at = (*place, "elementsYaml")
                found += [Result(element, at) for element in parameter_maps(text, format_path(at))]
            results.append(found)
            limit(count := count + len(found))
        return results

    def _git(self, variants: Sequence[Object], place: Place) -> _Results:
        found: list[tuple[int, Object]] = []
        for index, variant in enumerate(variants):
            for parameters in self.git.parameters(variant):
                found.append((index, parameters))
                limit(len(found))
        filled = self.templates.fill([(list((variants[i].get("values") or {}).values()), p) for i, p in found])
        results: _Results = [[] for _ in variants]
        for (index, parameters), texts in zip(found, filled, strict=True):
            if values := dict(zip(variants[index].get("values") or {}, texts, strict=True)):
                parameters = parameters | ({"values": values} if self.templates.is_go else flattened(values, "values"))
            results[index].append(Result(parameters, place))
        return results

    def _matrix(self, variants: Sequence[Object], place: Place) -> _Results:
        firsts = self._child([variant["generators"][0] for variant in variants], 0, place)
        pairs = [(index, first) for index, found in enumerate(firsts) for first in found]
        seconds = self._with_parameters([(variants[i]["generators"][1], first.parameters) for i, first in pairs])
        results: _Results = [[] for _ in variants]
        for (index, first), found in zip(pairs, self._child(seconds, 1, place), strict=True):
            results[index] += [self._combined(first, second, place) for second in found]
        return results

    def _with_parameters(self, pairs: Sequence[tuple[Object, Object]]) -> list[Object]:
        """Fills the first generator's parameters into the second, except into its selector and its unused template.

        A git generator's `values` may also name its own parameters, so those that cannot be filled in yet stay.
        """
        bare = []
        for generator, parameters in pairs:
            kind = next(kind for kind in COMPUTED_GENERATORS if generator.get(kind) is not None)
            fields = {name: value for name, value in generator[kind].items() if name not in ("template", "values")}
            bare.append(({kind: fields}, parameters))
        values = [(generator.get("git") or {}).get("values") or {} for generator, _ in pairs]
        jobs = [Job(text, pair[1]) for texts, pair in zip(values, pairs, strict=True) for text in texts.values()]
        filled_values = iter(self.templates.fill_if_known(jobs))
        variants = self.templates.fill(bare)
        for variant, names, (generator, _) in zip(variants, values, pairs, strict=True):
            variant["selector"] = generator.get("selector")
            if names:
                variant["git"]["values"] = {name: next(filled_values) for name in names}
        return variants

    def _combined(self, first: Result, second: Result, place: Place) -> Result:
        at = second.place if "elements" in second.place and "elements" not in first.place else first.place
        if self.templates.is_go:
            return Result(_overridden(second.parameters, first.parameters), at)
        one, other = ({name: go_text(value) for name, value in side.parameters.items()} for side in (first, second))
        if clashes := [name for name in one if other.get(name, one[name]) != one[name]]:
            advice = "; pathParamPrefix keeps two git generators apart" if clashes[0].startswith("path") else ""
            raise KubedriftError(f"{format_path(place)}: its generators disagree on {clashes[0]!r}{advice}")
        return Result(one | other, at)

    def _merge(self, variants: Sequence[Object], place: Place) -> _Results:
        count = len(variants[0]["generators"])
        children = [self._child([v["generators"][index] for v in variants], index, place) for index in range(count)]
        results = []
        for variant, lists in zip(variants, zip(*children, strict=True), strict=True):
            base, *overrides = (_by_merge_keys(found, variant["mergeKeys"], place) for found in lists)
            for override in overrides:
                for key in base.keys() & override.keys():
                    old, new = base[key].parameters, override[key].parameters
                    base[key] = Result(_overridden(old, new) if self.templates.is_go else old | new, base[key].place)
            results.append(list(base.values()))
        return results


def limit(count: int) -> None:
    if count > MOST_APPLICATIONS:
        raise KubedriftError(f"its generators give more than {MOST_APPLICATIONS} results, which is too many")


def _width(generator: object) -> int:
    return len(inner) if isinstance(inner := dig(generator, "generators"), list) else 0


def _flat_element(element: Object, place: Place) -> Object:
    """Without `goTemplate`, an element holds only text, and a map of text under `values`."""
    check(element, Map({}, {"values": Map(others=str)}, others=str), place)
    return flattened(element)


def _select(results: list[Result], selector: Object | None) -> list[Result]:
    if not selector:
        return results
    requirements = [Requirement(key, "in", (value,)) for key, value in (selector.get("matchLabels") or {}).items()]
    for expression in selector.get("matchExpressions") or ():
        values = tuple(expression.get("values") or ())
        requirements.append(Requirement(expression["key"], _OPERATORS[expression["operator"]], values))
    return [result for result in results if Selector(tuple(requirements)).matches(flattened(result.parameters))]


def _by_merge_keys(results: list[Result], keys: list[str], place: Place) -> dict[str, Result]:
    if not keys:
        raise KubedriftError(f"{format_path(place)} needs at least one of mergeKeys")
    by_key = {canonical([result.parameters.get(key) for key in keys]): result for result in results}
    if len(by_key) < len(results):
        raise KubedriftError(f"{format_path(place)}: two results of one generator have the same {', '.join(keys)}")
    return by_key


def _overridden(base: Object, override: Object) -> Object:
    merged = base | override
    for name in base.keys() & override.keys():
        if isinstance(base[name], dict) and isinstance(override[name], dict):
            merged[name] = _overridden(base[name], override[name])
    return merged
