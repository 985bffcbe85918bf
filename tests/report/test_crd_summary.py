"""A CRD's changes, as the comparison finds them, summed up by fields."""

from dataclasses import replace

from kubedrift.compare.changes import compare
from kubedrift.fields.paths import format_path
from kubedrift.fields.schema import UNKNOWN
from kubedrift.objects import ABSENT
from kubedrift.report.changes import change_lines
from kubedrift.report.condense import condense
from kubedrift.report.wording import MANIFESTS
from kubedrift.results import Change
from tests.report.plans import result

TEXT = {"type": "string"}


def version(name="v1", required=(), served=True, **fields):
    spec = {"type": "object", "properties": fields, "required": list(required)}
    return {"name": name, "served": served, "schema": {"openAPIV3Schema": {"properties": {"spec": spec}}}}


def rows(old, new, edited="no path has this"):
    live, desired = ({"spec": {"versions": versions}} for versions in (old, new))
    changes = []
    for op, path, *values, _ in compare(live, desired, UNKNOWN).differences:
        before, after = (None if value is ABSENT else value for value in values)
        change = Change(op=op, path=format_path(path), live=before, desired=after, cause="manifest")
        changes.append(replace(change, cause="drift") if edited in change.path else change)
    kind = {"kind": "CustomResourceDefinition", "api_version": "apiextensions.k8s.io/v1"}
    item = condense(result(changes=tuple(changes), live=live, desired=desired, **kind))
    assert condense(item) == item
    return [" ".join(line.split()) for line in change_lines(item, MANIFESTS, width=200)]


def test_fields_that_are_lost_changed_and_gained():
    items = {"type": "array", "items": {"properties": {"id": TEXT}}}
    old = version(coupon=TEXT, size={"maximum": 5}, mode={"enum": ["A"], "description": "old"}, items=items)
    items = {"type": "array", "items": {"properties": {"id": TEXT, "description": TEXT}}}
    new = version(required=["size"], size={"maximum": 9}, mode={"enum": ["A", "B"], "description": "new"}, items=items)
    assert rows([old], [new])[1:] == [
        "- v1 loses 1 field spec.coupon",
        "~ v1 changes 3 fields spec (required +size), spec.mode (enum +B), spec.size (maximum 5 → 9)",
        "+ v1 gains 1 field spec.items[].description",
        "~ v1 rewords 1 description",
    ]


def test_versions_are_matched_by_name():
    old, new = [version("v1alpha1"), version("v1beta1", a=TEXT)], [version("v1beta1", served=False, a=TEXT), version()]
    assert rows(old, new)[1:] == [
        "+ version v1 served",
        "- version v1alpha1 served",
        "~ spec.versions[name=v1beta1].served true → false",
    ]


def test_every_lost_field_is_named_and_gained_ones_are_counted():
    wide = version(**{f"field{number}": TEXT for number in range(100)})
    assert "".join(rows([wide], [version()])).count("spec.field") == 100
    gained = "".join(rows([version()], [wide]))
    assert gained.endswith(f" and {100 - gained.count('spec.field')} more")


def test_a_hand_edit_is_not_summed_up_or_put_down_to_the_manifest():
    assert rows([version(size={"maximum": 99})], [version(size={"maximum": 5}, new=TEXT)], edited="maximum") == [
        "edited in the cluster",
        "~ spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size.maximum 99 → 5",
        "changed in the manifest",
        "+ v1 gains 1 field spec.new",
    ]
