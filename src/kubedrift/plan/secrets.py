"""Gathers what the sources of a run say about values from Secrets, so that every output can mask them."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from kubedrift.cluster.schemas import builtin_schema
from kubedrift.compare.possible_secrets import masked, possible_secrets
from kubedrift.compare.run_secrets import Marked, RunSecrets, id_forms, merged, without_hash
from kubedrift.compare.secret_fields import SecretFields
from kubedrift.compare.secrets import is_secret, mask_pair
from kubedrift.compare.views import comparable
from kubedrift.differ import Desired
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import Place
from kubedrift.manifests.model import Manifest
from kubedrift.manifests.sops import holds_ciphertext
from kubedrift.objects import ABSENT, Object, ObjectId, id_of
from kubedrift.prune.candidates import PruneCandidate, Pruning
from kubedrift.sources.manifest_set import ManifestSet


def run_secrets(
    values: frozenset[str], marked: Mapping[Manifest, Sequence[Place]], inputs: Mapping[ObjectId, Desired]
) -> RunSecrets:
    forms, ids = defaultdict(list), {item.manifest: object_id for object_id, item in inputs.items()}
    for manifest, places in marked.items():
        forms[ids.get(manifest) or id_of(manifest.body)].append(Marked(manifest.body, list(map(tuple, places))))
    _mask_request_log(secrets := RunSecrets(values, dict(forms)))
    return secrets


def unread_objects(sets: Sequence[ManifestSet], inputs: Mapping[ObjectId, Desired]) -> dict[ObjectId, list[Object]]:
    """Returns the objects of the sets with unread Secrets, each with its manifest unless it has left the set."""
    unread = {part.name: part.prune_scope for part in sets if part.has_unread_secrets}
    members = (member for scope in unread.values() if scope for member in scope.members or ())
    left: dict[ObjectId, list[Object]] = {key: [] for member in members for key in id_forms(member)}
    return left | {
        without_hash(key): [item.manifest.body] for key, item in inputs.items() if item.source_name in unread
    }


def of_base(inputs: Mapping[ObjectId, Desired], secrets: RunSecrets | None) -> RunSecrets | None:
    """Adds the objects that the base revision encrypts to its secrets. The cluster has their values in clear."""
    encrypted = frozenset(object_id for object_id, item in inputs.items() if _is_encrypted(item))
    return merged([secrets, RunSecrets(encrypted=encrypted) if encrypted else None])


def masked_pruning(pruning: Pruning, inputs: Mapping[ObjectId, Desired], secrets: RunSecrets | None) -> Pruning:
    """Masks the values in objects to prune. A generated object is masked like the one that replaces it."""
    secrets = of_base(inputs, secrets)
    if secrets is None:
        return pruning
    return pruning._replace(candidates=tuple(masked_candidate(item, secrets) for item in pruning.candidates))


def masked_candidate(candidate: PruneCandidate, secrets: RunSecrets) -> PruneCandidate:
    object_id, shown = id_of(candidate.live), candidate.result.live
    if secrets.is_encrypted(object_id):
        shown = mask_pair(shown, ABSENT)[0]
    fields = secret_fields(secrets, object_id, None, candidate.live)
    shown = masked(fields.values(shown, ABSENT, ())[0], possible_secrets_in(candidate.live, secrets))
    return candidate._replace(result=replace(candidate.result, live=shown))


def possible_secrets_in(live: Object, secrets: RunSecrets) -> frozenset[str]:
    """Returns the values that may have come from an unread Secret, in an object that is not being compared."""
    manifests = secrets.manifests_if_unread(id_of(live))
    return frozenset() if manifests is None else possible_secrets(comparable(live), manifests, _schema_of(live))


def secret_fields(
    secrets: RunSecrets, object_id: ObjectId, manifest: Object | None, live: Object | None
) -> SecretFields:
    """Returns what masks an object that is not being compared."""
    manifests, schema = [manifest] if manifest else [], _schema_of(live or manifest)
    return SecretFields(secrets, secrets.marks_of(object_id), manifests, live and comparable(live), schema)


def _schema_of(body: Object | None) -> Schema:
    return (body and builtin_schema(body["apiVersion"], body["kind"])) or UNKNOWN


def _mask_request_log(secrets: RunSecrets) -> None:
    """Masks the names in the URLs that -v prints from now on."""
    if (log := logging.getLogger("kubedrift.requests")).isEnabledFor(logging.DEBUG):
        log.addFilter(_LogFilter(secrets.values, secrets))


@dataclass(frozen=True)
class _LogFilter:
    """Two filters for the same values are equal, so that `watch` does not add one at each reading."""

    values: frozenset[str]
    secrets: RunSecrets = field(compare=False)

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.secrets.names_in(record.getMessage()), ()
        return True


def _is_encrypted(item: Desired) -> bool:
    if item.origin is None or is_secret(body := item.manifest.body):  # A Secret is masked in any case.
        return False
    return item.origin.kind == "decrypted" or item.origin.was_decrypted or holds_ciphertext(repr(body))
