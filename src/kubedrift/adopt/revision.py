"""Works out the manifest that makes chosen differences go away, and proves it as the next diff would."""

from collections.abc import Sequence
from typing import NamedTuple

from kubedrift.adopt.carrying import NewField, carry_over
from kubedrift.compare.changes import Difference, compare
from kubedrift.compare.kept_fields import listed_reason
from kubedrift.fields.paths import Navigator, PathSet
from kubedrift.fields.values import same
from kubedrift.knowledge.kept import Facts
from kubedrift.manifests.model import Manifest
from kubedrift.normalize.model import Normalized, normalize
from kubedrift.objects import ABSENT, Object
from kubedrift.plan.case import Case, Outcome
from kubedrift.plan.judge import Hearing
from kubedrift.plan.wanted import ObjectError

_MOST_ROUNDS = 4
_LARGEST_MAP_WITH_DEFAULTS = 100  # A larger one is somebody's data, and trying each key would take long.


class Revision(NamedTuple):
    body: Object
    adopted: Sequence[Difference]


class Reviser:
    def __init__(self, case: Case, outcome: Outcome, manifest: Manifest) -> None:
        self._case, self._outcome, self._manifest = case, outcome, manifest

    def revise(self, chosen: Sequence[Difference]) -> Revision | None:
        """Leaves out what no manifest can bring about, such as a value that admission rewrites."""
        while chosen:
            revision, misses = self._attempt(chosen)
            if not misses:
                return revision
            missed = PathSet(miss.path for miss in misses)
            rest = [difference for difference in chosen if not missed.overlaps(difference.path)]
            chosen = rest if len(rest) < len(chosen) else []
        return None

    def _attempt(self, chosen: Sequence[Difference]) -> tuple[Revision, list[Difference]]:
        case, normalized = self._case, self._outcome.normalized
        picked = {(difference.op, difference.path) for difference in chosen}
        # The live object, with the differences that are not adopted made to it.
        intended = compare(case.view, normalized, case.schema, lambda d: (d.op, d.path) in picked).merged
        body, goal = self._manifest.body, intended
        for _ in range(_MOST_ROUNDS):
            body, new_fields = carry_over(body, normalized, goal, case.schema)
            self._drop_defaults(body, new_fields)
            normalized = self._settled(self._manifest.with_body(body))
            misses, _, _ = compare(intended, normalized, case.schema, self._is_as_live)
            # An adopted value can move a default, as an image's tag moves the pull policy. The old one is then stated.
            stated = Navigator(body, case.schema)
            if not misses or any(not isinstance(d.path[-1], str) or stated.get(d.path) is not ABSENT for d in misses):
                break
            goal = compare(intended, normalized, case.schema, lambda d: not self._is_as_live(d)).merged
        return Revision(body, chosen), misses

    def _is_as_live(self, difference: Difference) -> bool:
        """A difference that was not chosen may go along with one that was, as a Service type's defaults do."""
        if not isinstance(difference.path[-1], str):
            return False
        return same(Navigator(self._case.view, self._case.schema).get(difference.path), difference.desired)

    def _settled(self, manifest: Manifest) -> Object:
        case = self._case
        finding = Hearing(case.context, case.wanted._replace(manifest=manifest), case.live).conclude()
        if finding.result.error:
            raise ObjectError(f"the revised manifest would be refused: {finding.result.error}")
        return finding.outcome.normalized if finding.outcome else case.view

    def _drop_defaults(self, body: Object, new_fields: list[NewField]) -> None:
        for field in new_fields:
            if self._is_allocated(body, field):
                del field.holder[field.name]
        stored = self._modelled(body)
        # From the outside in, so that a whole default goes at once and leaves no empty shell.
        for holder, name, _ in reversed(new_fields):
            if name not in holder or len(holder) > _LARGEST_MAP_WITH_DEFAULTS:
                continue
            whole = dict(holder)
            del holder[name]
            without = self._modelled(body)
            if not same(without.body, stored.body) or len(without.problems) > len(stored.problems):
                holder.clear()
                holder.update(whole)

    def _modelled(self, body: Object) -> Normalized:
        return normalize(body, self._case.known_schema, minor=self._case.context.minor)

    def _is_allocated(self, body: Object, field: NewField) -> bool:
        """A node port that a person chose has an owner. One that the server picked has none."""
        writers = self._case.ownership.at(field.path).managers
        if any(writer.manager_class in ("person", "deploy") for writer in writers):
            return False
        managers = frozenset(writer.name for writer in writers)
        facts = Facts(body, self._case.view, field.name, field.holder[field.name], managers)
        return listed_reason(field.path, facts) == "allocation"
