import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubedrift.fields.quantity import canonical_quantity, same_quantity, smaller_quantity

NUMBERS = ["0", "1", "01", "8", "+5", "12", "1000", "1024", "1500", "1536", "0.5", ".5", "5.", "1.5", "1.500", "1.024"]
NUMBERS += ["0.0001", "0.1", "1.0000000001", "123456789012", "1000000"]
SUFFIXES = ["", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "Ei", "e0", "e3", "E3", "e+2", "e-2", "e-12"]
QUANTITIES = [number + suffix for number in NUMBERS for suffix in SUFFIXES]


@pytest.mark.parametrize("rounded", [False, True])
def test_spelling_is_the_servers(server, rounded):
    amounts = {f"example.com/r{index}": text for index, text in enumerate(QUANTITIES)}
    if rounded:
        limits = {"limits": [{"type": "example.com/any", "max": amounts}]}
        body = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "a", "namespace": "default"}}
        spelt = server.create(body | {"spec": limits})["spec"]["limits"][0]["max"]
        stored = [spelt[name] for name in amounts]
    else:
        volumes = [{"name": f"v{index}", "emptyDir": {"sizeLimit": text}} for index, text in enumerate(QUANTITIES)]
        template = {"spec": {"containers": [{"name": "a", "image": "a"}], "volumes": volumes}}
        body = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a", "namespace": "default"}}
        spelt = server.create(body | {"template": template})["template"]["spec"]["volumes"]
        stored = [volume["emptyDir"]["sizeLimit"] for volume in spelt]
    modelled = [canonical_quantity(text, round_to_milli=rounded) for text in QUANTITIES]
    assert [row for row in zip(QUANTITIES, modelled, stored, strict=True) if row[1] != row[2]] == []


@pytest.mark.parametrize(
    ("one", "other"), [(0.5, "500m"), (1e9, "1G"), ("1.5Gi", "1536Mi"), ("1Ki", 1024), ("0", "-0m")]
)
def test_equal_by_value(one, other):
    assert same_quantity(one, other)


@pytest.mark.parametrize("junk", ["", "1GB", "1 Gi", "1K", "one", "1e", "٣", None, True, [], float("nan"), "9" * 5000])
def test_junk_equals_nothing(junk):
    assert not same_quantity(junk, junk)
    assert canonical_quantity(junk) is None


def test_huge_exponents_are_never_multiplied_out():
    assert same_quantity("1e999999999", "10e999999998")
    assert smaller_quantity("1e-999999999", "1e999999999")
    assert canonical_quantity("1e-999999999") == "1e-9"


@given(st.sampled_from(QUANTITIES), st.sampled_from(QUANTITIES))
def test_order_is_total_and_spelling_keeps_the_value(one, other):
    assert smaller_quantity(one, other) + same_quantity(one, other) + smaller_quantity(other, one) == 1
    assert same_quantity(one, canonical_quantity(one))
