"""Classifies and explains the server's refusals of a write.

The status code is not enough: an admission denial can have the code of a missing permission or of an immutable field.
"""

import re
from enum import Enum, auto

from kubedrift.cluster.errors import ApiError, BadReply

_DENIER = re.compile(r"""admission webhook "[\w.-]+"(?= denied)|ValidatingAdmissionPolicy '[\w.-]+'(?= with| denied)""")
_CANNOT_TRY = ("is attempting to grant RBAC permissions not currently held", "does not support dry run")
_HELD_BY_THE_OLD_OBJECT = ("exceeded quota", "already allocated")
_IMMUTABLE = (
    "immutable", "may not change", "may not be changed", "may not be updated", "cannot change", "cannot be changed",
    "can not be changed", "cannot be modified", "cannot be updated", "updates to",
    "== oldself", "==oldself",  # The server quotes a CRD's rule that has no message.
)  # fmt: skip
_FIELD = re.compile(r"[\w.\[\]/-]+")
# A cause's reason is one of a fixed set, so unlike its message it cannot hold a value.
_CAUSES = {
    "FieldValueRequired": "required",
    "FieldValueInvalid": "invalid",
    "FieldValueForbidden": "forbidden",
    "FieldValueTooLong": "too long",
}


class Refusal(Enum):
    """Why the server refused a write."""

    NOT_ALLOWED = auto()  # This user may not make the request, which says nothing about the object.
    DENIED = auto()
    INVALID = auto()
    STALE = auto()  # The object has changed, come or gone since it was read.
    OTHER = auto()


def classify(error: ApiError) -> Refusal:
    """Returns the type of refusal that an error stands for."""
    if names_a_denier(error):
        return Refusal.DENIED
    if error.lacks_permission or error.code == 405 or any(text in error.message for text in _CANNOT_TRY):
        return Refusal.NOT_ALLOWED
    if isinstance(error, BadReply):
        return Refusal.OTHER
    if error.code in (404, 409):
        return Refusal.STALE
    return {403: Refusal.DENIED, 422: Refusal.INVALID}.get(error.code, Refusal.OTHER)


def names_a_denier(error: ApiError) -> bool:
    """Checks whether an admission webhook or policy refused.

    If so, the rest of the message is free text from its author, and cannot be relied on.
    """
    return _DENIER.search(error.message) is not None


def says_immutable(error: ApiError) -> bool:
    """Checks whether the message says that a field cannot be changed."""
    return any(text in error.message.lower() for text in _IMMUTABLE)


def collides_with_itself(error: ApiError) -> bool:
    """Checks whether a dry-run create failed on quota, a port or an IP that the live object may still hold."""
    return not names_a_denier(error) and any(text in error.message for text in _HELD_BY_THE_OLD_OBJECT)


def refused_fields(error: ApiError) -> list[str]:
    """Returns the paths of the fields that the error's causes name."""
    return [cause["field"] for cause in error.causes if _FIELD.fullmatch(cause.get("field") or "")]


def explain(error: ApiError, *, secret: bool) -> str:
    """Returns the refusal as one line.

    The server's message about a Secret can echo its values in any form, so for a Secret it is left out.
    """
    denied = classify(error) is Refusal.DENIED
    if not secret or isinstance(error, BadReply) or (error.lacks_permission and not denied):
        return f"denied by admission: {error.message}" if denied else str(error)
    denier = _DENIER.search(error.message)
    what = f"denied by {denier[0] if denier else 'admission'}" if denied else f"refused with status {error.code}"
    reasons = {cause.get("field"): _CAUSES.get(str(cause.get("reason"))) for cause in error.causes}
    named = [] if denier else sorted(set(refused_fields(error)))
    fields = [f"{field} ({reasons[field]})" if reasons[field] else field for field in named]
    where = f" at {', '.join(fields)}" if fields else ""
    return f"{what}{where}; the server's message may hold Secret values, and --show-secrets prints it"
