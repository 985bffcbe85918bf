"""What a backup remembers about values from Secrets, so that undo masks the same fields as the apply did."""

from collections.abc import Iterable

from kubedrift.apply.writes import Write
from kubedrift.compare.run_secrets import Marked, RunSecrets
from kubedrift.compare.secret_values import SecretValues
from kubedrift.compare.views import comparable
from kubedrift.fields.values import leaves
from kubedrift.objects import Object, ObjectId
from kubedrift.plan.secrets import possible_secrets_in, secret_fields


def saved_secrets(secrets: RunSecrets, writes: Iterable[Write]) -> Object:
    """Returns the backup's `secrets`. It has only those values that the written objects hold anyway."""
    marked, texts, found = list[Object](), list[str](), set[str]()
    for write in writes:
        forms = list(secrets.marks_of(write.object_id))
        fields = secret_fields(secrets, write.object_id, write.desired and write.desired.stated, write.live)
        for body in map(comparable, filter(None, (write.live, write.expected))):
            forms.append(Marked(body, fields.places(body)))
            found.update(fields.secret_keys(body), possible_secrets_in(body, secrets))
            texts += (str(part) for place, value in leaves(body) for part in (*place, value))
        marked += ({"object": write.object_id, "body": body, "places": places} for body, places in forms if places)
    text = "\n".join(set(texts))
    values = {value for value in secrets.values if SecretValues([value]).are_in(text)}
    return {"values": sorted(values | found), "marked": marked}


def read_secrets(saved: Object) -> RunSecrets:
    marked: dict[ObjectId, list[Marked]] = {}
    for form in saved["marked"]:
        marked.setdefault(ObjectId(*form["object"]), []).append(Marked(form["body"], list(map(tuple, form["places"]))))
    return RunSecrets(frozenset(saved["values"]), marked)
