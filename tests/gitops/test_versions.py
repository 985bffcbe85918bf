import pytest

from kubedrift.errors import KubedriftError
from kubedrift.sources.gitops.versions import is_constraint, newest, satisfies


@pytest.mark.parametrize(
    ("constraint", "inside", "outside"),
    [
        ("1.2.3", "1.2.3 v1.2.3 1.2.3+build", "1.2.4 1.2.3-rc.1 latest"),
        ("1.2", "1.2.0 1.2.9", "1.3.0 1.1.9"),
        ("1.x", "1.0.0 1.9.9 1.4", "2.0.0 0.9.0 1.5.0-rc.1"),
        ("*", "0.0.0 7.1.0", "1.0.0-rc.1"),
        ("", "7.1.0", "1.0.0-rc.1"),
        (">=1.0.0-0", "1.0.0-rc.1 2.0.0-a 1.0.0", "0.9.0"),
        (">=1.0.0-0 <2.0.0", "1.5.0-rc.1", "2.0.0"),
        (">= 1.2, < 1.5", "1.2.0 1.4.9", "1.5.0 1.1.9"),
        (">1.2", "1.3.0", "1.2.9"),
        ("<=1.2", "1.2.9", "1.3.0"),
        ("!=1.2.x", "1.3.0 1.1.0", "1.2.5"),
        ("~1.2.3", "1.2.3 1.2.9", "1.3.0 1.2.2"),
        ("~>1", "1.9.0", "2.0.0"),
        ("^1.2.3", "1.9.0", "2.0.0 1.2.2"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0.0", "0.0.9", "0.1.0"),
        ("^0", "0.9.0", "1.0.0"),
        ("1.2 - 1.4", "1.2.0 1.4.9", "1.5.0"),
        ("1.x || >=3", "1.1.0 3.0.0", "2.0.0"),
    ],
)
def test_ranges(constraint, inside, outside):
    assert [version for version in f"{inside} {outside}".split() if satisfies(version, constraint)] == inside.split()


def test_the_newest_is_chosen_by_number_and_keeps_its_spelling():
    assert newest(["v1.9.0", "v1.10.0", "v2.0.0", "stable"], "1.x") == "v1.10.0"
    assert newest(["1.0.0-rc.9", "1.0.0-rc.10", "1.0.0-1"], ">=0.0.0-0") == "1.0.0-rc.10"
    assert newest(["1.0.0"], "2.x") is None


@pytest.mark.parametrize("text", ["main", ">=", "1.2.3.4", "1.x ||"])
def test_an_invalid_range_is_an_error(text):
    assert not is_constraint(text)
    with pytest.raises(KubedriftError, match="is not a version or a range"):
        newest(["1.0.0"], text)
