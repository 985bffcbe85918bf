"""Words the closing lines of a scan: what it could not see, and how many objects had a full record."""

from collections import Counter
from collections.abc import Iterator

from kubedrift.scan.examiner import Finding, Outcome
from kubedrift.scan.kinds import ScanScope
from kubedrift.scan.releases import Releases

_PASSED_OVER = {
    Outcome.MADE_BY_HAND: "objects passed over, without --unmanaged, because they were made wholly by hand",
    Outcome.UNRECORDED: "objects passed over because they have no managedFields",
    Outcome.EXEMPT: "objects passed over because their drift detection is disabled",
}


def release_notes(releases: Releases) -> Iterator[str]:
    if releases.is_refused:
        yield (
            "no permission to list the Secrets or ConfigMaps in which Helm stores its releases, "
            "so some releases may not have been compared"
        )
    for release in releases.all:
        if not release.is_deployed:
            yield f"{release.title}: {release.state} and none is deployed, so missing objects are not reported"
        elif not release.is_settled:
            yield f"{release.title}: {release.state}, and what it wrote is not reported"
        if release.taken_over:
            count = len(release.taken_over)
            yield f"{release.title}: objects not compared with it, since another tool has applied them since: {count}"


def closing_notes(findings: list[Finding], scope: ScanScope) -> Iterator[str]:
    unlisted = Counter(finding.outcome for finding in findings if finding.result is None)
    for outcome, reason in _PASSED_OVER.items():
        if unlisted[outcome] and not (scope.unmanaged and outcome is Outcome.MADE_BY_HAND):
            yield f"{reason}: {unlisted[outcome]}"
    if creators := {finding.unknown_creator for finding in findings if finding.unknown_creator}:
        yield (
            f"people edited objects made by unknown managers: {', '.join(sorted(creators))}; "
            "to scan those, give the manager the class `deploy` under `managers:` in .kubedrift.yaml"
        )
    if managers := {name for finding in findings for name in finding.unknown_managers}:
        yield (
            f"fields of unknown managers that look like controllers are not listed: {', '.join(sorted(managers))}; "
            "--strict lists them, and the class `controller` under `managers:` in .kubedrift.yaml ends this note"
        )
    counts = Counter(finding.outcome for finding in findings if finding.result)
    if scope.namespace and not counts:
        yield f"nothing to compare in the namespace {scope.namespace}; -n names another, and -A scans them all"
    helm, applied = counts[Outcome.HELM_RELEASE], counts[Outcome.LAST_APPLIED]
    yield (
        f"objects with a full record of their last deploy: {helm + applied} of {counts.total()} "
        f"({helm} in Helm releases, {applied} in last-applied)"
    )
    if counts[Outcome.OWNERS_ONLY]:
        yield (
            f"objects with no full record: {counts[Outcome.OWNERS_ONLY]}; there, scan sees the fields that people and "
            "unknown managers own, but not deleted fields or a scale to zero; diff sees those"
        )
