import pytest

from kubedrift.manifests.selector import SelectorError, parse_selector

LABELS = {"app": "shop", "example.com/tier": "3", "blank": "", "in": "notin"}
MATCHING = [
    "",
    "app",
    "!gone",
    "app=shop",
    " app == shop , example.com/tier > 2",
    "gone!=x",
    "gone notin (x)",
    "app in (a, shop)",
    "blank=",
    "blank=,app",
    "blank in ()",
    "blank in (a,)",
    "in in (notin)",
]
OTHERS = ["gone", "!app", "app!=shop", "app notin (shop)", "gone=", "app>1", "example.com/tier<3", "app,gone"]


@pytest.mark.parametrize("text", MATCHING + OTHERS)
def test_matching(text):
    assert parse_selector(text).matches(LABELS) == (text in MATCHING)


def test_labels_may_be_absent_or_mistyped():
    assert parse_selector("app!=shop").matches(None)
    assert not parse_selector("app").matches(["app"])
    assert parse_selector("version=2,on=true").matches({"version": 2, "on": True})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,", "expected a label key, but found the end"),
        ("a b", "expected one of"),
        ("!a=b", "expected ',' or the end"),
        ("a=b=c", "expected ',' or the end"),
        ("a in b", "expected '('"),
        ("a in (b", "expected ',' or ')'"),
        ("a>b", "needs an integer"),
        ("A.com/b", "not a label key"),
        ("a=b*", "not a label value"),
        ("a=" + "b" * 64, "not a label value"),
    ],
)
def test_errors_say_what_was_expected(text, cause):
    with pytest.raises(SelectorError) as caught:
        parse_selector(text)
    assert cause in str(caught.value)
