"""Works out what one manifest means, from its marks, its ciphertext, its placeholders and its live object."""

from collections.abc import Iterator, Sequence

from kubedrift.compare.secrets import fold_string_data
from kubedrift.compare.views import comparable
from kubedrift.differ.ciphertext import Decryptor
from kubedrift.differ.deploy_evidence import DeployEvidence
from kubedrift.differ.meaning import Meaning, Origin, Unstated, is_removed_when_finished
from kubedrift.differ.stand_ins import Slot, fill
from kubedrift.differ.templates import kpt_slots, placeholder_slots, regenerated_slots, texts_of, unknown_slots
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import UNKNOWN, Schema
from kubedrift.fields.values import Place
from kubedrift.knowledge.bookkeeping import LAST_APPLIED
from kubedrift.knowledge.marks import CREATE_ONLY, NO_DRIFT_DETECTION, NOT_APPLIED, Mark, first_mark
from kubedrift.knowledge.placeholders import FLUX_ESCAPE, SYNTAXES, Syntax
from kubedrift.objects import Object, ObjectId, annotations_of
from kubedrift.yamlio.document import ReadError
from kubedrift.yamlio.reader import read_one

_FINISHED = "it was deployed, and ttlSecondsAfterFinished has removed it since; apply does not run it again"
_MAY_HAVE_FINISHED = "ttlSecondsAfterFinished may have removed it, but nothing shows that it has run; apply runs it"
_NO_VALUES = "the snapshot holds no values to compare with"
_MOST_PATHS_IN_A_NOTE = 3


class ManifestInterpreter:
    def __init__(self, object_id: ObjectId, origin: Origin, evidence: DeployEvidence, *, may_decrypt: bool) -> None:
        self._object_id, self._origin, self._evidence = object_id, origin, evidence
        self._decryptor = Decryptor(origin.not_decrypted if may_decrypt else _NO_VALUES)
        # It stays set, because apply compares the decrypted body again after a conflict.
        self.is_encrypted = origin.kind == "decrypted" or origin.was_decrypted

    def meaning(self, body: Object, schema: Schema | None, live: Object | None) -> Meaning:
        if self._origin.kind == "decrypted":
            return Meaning(body, is_encrypted=True)
        if creator := self._origin.created_by:
            notes = () if live else (f"apply does not create it, but leaves that to the controller of {creator}",)
            return Meaning(body, notes=notes, cannot_create=live is None)
        meaning = Meaning(body) if self._origin.kind == "release" else self._filled(body, schema, live)
        ignoring = {"files": NOT_APPLIED, "release": NO_DRIFT_DETECTION, "chart": ()}[self._origin.kind]
        if (mark := self._mark(body, ignoring)) or self._origin.is_exempt:
            why = f"it is marked {mark.on(body)}" if mark else "an ignore rule covers all of it"
            note = f"{why}, so it is neither compared nor written"
            return meaning._replace(left_alone="ignored", notes=(note,), is_verified=True)
        if live is not None and self._origin.kind == "files" and self._mark(body, CREATE_ONLY):
            return meaning._replace(left_alone="create-only", notes=(), is_verified=True)
        if live is None and is_removed_when_finished(body):
            if self._origin.was_deployed or (
                self._origin.kind == "files" and self._evidence.job_has_ended(self._object_id)
            ):
                return meaning._replace(left_alone="ignored", notes=(_FINISHED,), is_verified=True)
            if self._origin.kind == "files" and not meaning.cannot_create:
                return meaning._replace(notes=(*meaning.notes, _MAY_HAVE_FINISHED))
        return meaning

    def _mark(self, body: Object, marks: Sequence[Mark]) -> Mark | None:
        return first_mark(body, (mark for mark in marks if self._origin.built_by in ("", mark.tool)))

    def _filled(self, body: Object, schema: Schema | None, live: Object | None) -> Meaning:
        decrypted = self._decryptor.decrypt(body, schema, live)
        self.is_encrypted |= decrypted.was_encrypted
        slots: dict[Place, Slot] = {}
        if self._origin.second_rendering:
            slots |= regenerated_slots(decrypted.body, fold_string_data(self._origin.second_rendering))
        secret_places: list[Place] = []
        if self._origin.kind == "files" and not self._origin.built_by:
            string_data = frozenset(texts if isinstance(texts := body.get("stringData"), dict) else ())
            for syntax in SYNTAXES:
                slots |= (found := self._placeholders(decrypted.body, syntax, string_data, live))
                if found and live and syntax.needs_flux and self._evidence.flux_may_read_secrets(live):
                    secret_places += found
            slots |= kpt_slots(decrypted.body)
        unknown, reasons = unknown_slots(decrypted.body, self._origin.unknown)
        slots |= unknown | decrypted.slots
        if not slots:
            return Meaning(decrypted.body if decrypted.was_encrypted else body, is_encrypted=self.is_encrypted)
        view = comparable(live) if live else {"metadata": {}}
        filled, unstated = fill(decrypted.body, view, schema or UNKNOWN, slots)
        return Meaning(
            filled,
            unstated,
            tuple(_notes(unstated, decrypted.failure, reasons, exists=live is not None)),
            is_verified=not (decrypted.slots or unknown),
            is_encrypted=self.is_encrypted,
            cannot_create=live is None and bool(unstated),
            with_variables=(decrypted.body, secret_places) if secret_places else None,
        )

    def _placeholders(
        self,
        body: Object,
        syntax: Syntax,
        string_data: frozenset[str],
        live: Object | None,
    ) -> dict[Place, Slot]:
        """Returns the slots of one syntax, or none if nothing would fill them in, so that the text is literal."""
        if (syntax.needs and not syntax.needs.on(body)) or (syntax.unless and syntax.unless.on(body)):
            return {}
        found = placeholder_slots(body, syntax, string_data)
        if not found or self._object_id.group in syntax.read_by_groups:
            return {}
        if syntax.needs_flux and not self._evidence.flux_substitutes(live):
            return {}
        # A tool fills in all of an object's placeholders, so one that was deployed as it is shows that none does.
        # That leaves out the text that Flux's escape gives, which is deployed without its first dollar sign.
        written = "\n".join(text for _, text, _ in texts_of(body))
        tokens = {token for _, tokens in found.values() for token in tokens if f"${token}" not in written}
        if len(tokens) > 1:
            tokens.discard(FLUX_ESCAPE)  # A value that Flux filled in may have two dollar signs of its own.
        if live is not None:
            stored = self._evidence.as_stored(self._object_id, live)
            for deployed in (comparable(stored), _last_applied(stored)):
                texts = (text for place, text, _ in texts_of(deployed) if place[0] != "status")
                if any(token in text for text in texts for token in tokens):
                    return {}
        return {place: slot for place, (slot, _) in found.items()}


def _last_applied(live: Object) -> Object:
    """Returns the manifest in the last-applied annotation. If there is none, it has only a kind."""
    try:
        record = read_one(str(annotations_of(live).get(LAST_APPLIED) or ""), LAST_APPLIED).value
    except ReadError:
        record = None
    return fold_string_data(
        {**(record if isinstance(record, dict) else {}), "apiVersion": live["apiVersion"], "kind": live["kind"]}
    )


def _notes(unstated: Sequence[Unstated], failure: str, why_unknown: Sequence[str], *, exists: bool) -> Iterator[str]:
    encrypted = [entry for entry in unstated if entry.reason == "encrypted"]
    placeholders = [entry for entry in unstated if entry.reason == "placeholder"]
    regenerated = [entry for entry in unstated if entry.reason == "regenerated"]
    if encrypted:
        outcome = "encrypted values are not compared, and apply leaves them" if exists else "apply does not create it"
        yield f"it is encrypted with SOPS, and {failure}: {outcome}"
    if placeholders and why_unknown:
        outcome = "is not compared, and apply leaves it" if exists else "is not known, so apply does not create it"
        yield f"what variables put into {_named_paths(placeholders)} {outcome}: {'; '.join(why_unknown)}"
    elif placeholders and not exists:
        yield f"apply does not create it, since only {placeholders[0].tool} can fill in {_named_paths(placeholders)}"
    if regenerated:
        yield f"a real upgrade would change {_named_paths(regenerated)}, which every rendering makes anew"


def _named_paths(unstated: Sequence[Unstated]) -> str:
    paths = [format_path(entry.difference.path) for entry in unstated]
    more = len(paths) - _MOST_PATHS_IN_A_NOTE
    return ", ".join(paths[:_MOST_PATHS_IN_A_NOTE]) + (f" and {more} more" if more > 0 else "")
