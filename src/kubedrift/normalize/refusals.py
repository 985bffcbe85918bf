"""Tells the server's refusals apart. A denial, a missing permission and an immutable field share their codes."""

import re
from enum import Enum, auto

from kubedrift.cluster.errors import ApiError, BadReply

_DENIER = re.compile(r"""admission webhook "[\w.-]+"(?= denied)|ValidatingAdmissionPolicy '[\w.-]+'(?= with| denied)""")
_CANNOT_TRY = ("is attempting to grant RBAC permissions not currently held", "does not support dry run")
_HELD_BY_THE_OLD_OBJECT = ("exceeded quota", "already allocated")
_FIELD = re.compile(r"[\w.\[\]/-]+")
# A cause's reason is one of a fixed set, so unlike its message it cannot hold a value.
_CAUSES = {
    "FieldValueRequired": "required",
    "FieldValueInvalid": "invalid",
    "FieldValueForbidden": "forbidden",
    "FieldValueTooLong": "too long",
}


class Refusal(Enum):
    NOT_ALLOWED = auto()  # Says nothing about the object: this user may not try.
    DENIED = auto()
    INVALID = auto()
    STALE = auto()  # The object has changed, come or gone since it was read.
    OTHER = auto()


def classify(error: ApiError) -> Refusal:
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
    """A webhook or a policy refused, so the rest of the message is its author's and can say anything."""
    return _DENIER.search(error.message) is not None


def says_immutable(error: ApiError) -> bool:
    return any(text in error.message for text in ("immutable", "may not change", "may not be changed"))


def collides_with_itself(error: ApiError) -> bool:
    """For a dry-run create of an object that exists: is the live object all that is in the way?"""
    return not names_a_denier(error) and any(text in error.message for text in _HELD_BY_THE_OLD_OBJECT)


def refused_fields(error: ApiError) -> list[str]:
    return [cause["field"] for cause in error.causes if _FIELD.fullmatch(cause.get("field") or "")]


def explain(error: ApiError, *, secret: bool) -> str:
    """The refusal in one line. The server's words about a Secret can echo its values in any form, so none are used."""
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
