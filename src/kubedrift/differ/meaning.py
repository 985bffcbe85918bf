"""What a manifest means where that is not what it says, and a quick test for the manifests that need a closer look."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from kubedrift.compare.changes import Difference
from kubedrift.compare.secrets import decoded_data
from kubedrift.fields.schema import Schema
from kubedrift.fields.values import Place
from kubedrift.knowledge.marks import CREATE_ONLY, NO_DRIFT_DETECTION, NOT_APPLIED
from kubedrift.knowledge.placeholders import KPT_MUTATION, SOPS_SIGN, SYNTAXES
from kubedrift.objects import Object, annotations_of, dig, labels_of

StandIn = Literal["encrypted", "placeholder", "regenerated"]

_SIGNS = (SOPS_SIGN, *(syntax.sign for syntax in SYNTAXES))
_KEYS = frozenset({KPT_MUTATION, *(mark.key for mark in (*CREATE_ONLY, *NOT_APPLIED, *NO_DRIFT_DETECTION))})


class Origin(NamedTuple):
    """What a source knows about how one of its manifests came to be."""

    # `files` are a deploy tool's input. `chart` is what a Helm upgrade would write, and `release` what one has written.
    # `decrypted` is an object of a backup whose values came from SOPS. It is taken literally, and masked.
    kind: Literal["files", "chart", "release", "decrypted"]
    was_deployed: bool = False  # The tool's record shows that the object was deployed as the manifest has it.
    second_rendering: Object | None = None  # Set if rendering the manifest again gave something else.
    is_exempt: bool = False  # A rule of the tool ignores the whole object, so even its absence is no difference.
    created_by: str = ""  # Names the object whose controller creates this one. The manifest is then taken literally.
    # The tool whose build this manifest is, as the tables of marks name it. Only that tool's marks then count, and
    # what looks like a placeholder is literal text.
    built_by: str = ""
    # The expressions, such as ${DOMAIN}, that the build has left in the manifest, each with why its value is not known.
    unknown: Mapping[str, str] = {}
    was_decrypted: bool = False  # The source has decrypted it, so its values are masked.
    not_decrypted: str = ""  # Why the source has left its ciphertext. sops is then not run again.


class Unstated(NamedTuple):
    """A value that the manifest does not give. The difference's `desired` is the text that it has in its place."""

    difference: Difference
    reason: StandIn
    tool: str
    fits: bool  # The live value is one that the tool could have written for that text.


class Meaning(NamedTuple):
    """A manifest as its deploy tool would take it, given the live object."""

    body: Object  # It holds no ciphertext and no placeholder, but plain or live values in their place.
    unstated: Sequence[Unstated] = ()
    notes: tuple[str, ...] = ()
    is_verified: bool = True
    is_encrypted: bool = False  # Its values are masked, whatever its kind.
    left_alone: Literal["create-only", "ignored"] | None = None  # If set, neither an edit nor absence is a difference.
    cannot_create: bool = False
    # The manifest as it is written, with the places of the variables that Flux may have filled in from a Secret.
    with_variables: tuple[Object, Sequence[Place]] | None = None

    @property
    def is_never_written(self) -> bool:
        return self.cannot_create or self.left_alone is not None


class Interpreter(Protocol):
    is_encrypted: bool  # It is known once `meaning` has been called.

    def meaning(self, body: Object, schema: Schema | None, live: Object | None) -> Meaning: ...


def needs_interpreting(body: Object, origin: Origin) -> bool:
    """Tells whether the manifest may mean something else than it says. Few do, so this must be quick."""
    if origin.second_rendering or not (_KEYS.isdisjoint(annotations_of(body)) and _KEYS.isdisjoint(labels_of(body))):
        return True
    if origin.was_decrypted or origin.unknown:
        return True
    if origin.kind == "decrypted" or origin.created_by or origin.is_exempt or is_removed_when_finished(body):
        return True
    if origin.kind == "release":
        return False
    text = repr(body) + "".join(decoded_data(body).values())
    return "sops" in body or any(map(text.__contains__, (SOPS_SIGN,) if origin.built_by else _SIGNS))


def is_removed_when_finished(body: Object) -> bool:
    is_job = body["kind"] == "Job" and body["apiVersion"].startswith("batch/")
    return is_job and dig(body, "spec", "ttlSecondsAfterFinished") is not None
