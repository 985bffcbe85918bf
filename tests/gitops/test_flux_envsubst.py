"""The dialect of Flux's substitution."""

import pytest

from kubedrift.sources.flux.envsubst import BadSubstitution
from kubedrift.sources.flux.substitution import Substitution, Variable, Variables

VALUES = {"host": "eu.shop.example", "empty": "", "word": "éß/x", "two": "2"}


def substitute(text, *, strict=True):
    variables = Variables({name: Variable(value) for name, value in VALUES.items()}, None)
    return Substitution(variables, {}, lambda: strict).apply(text)


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("$host $$5 $${host} $$${two} $", "$host $5 ${host} $2 $"),
        ("${no:-a} ${empty:=b} ${no=c} ${no:+d} ${no:?e} ${two:+f} ${no:-}", "a b c d e 2 "),
        ("${no:-a${other:-${two}}b} ${no:-$$}", "a2b $$"),
        ("${#word} ${host^} ${word^^} ${host^,}", "6 Eu.shop.example Éß/X eu.shop.example"),
        ("${host:3} ${host:${two}:3} ${host:x} ${host:99}", "shop.example .sh eu.shop.example "),
        ("${host#*.} ${host##*.} ${host%.*} ${host%%.*}", "shop.example example eu.shop eu"),
        ("${host#[a-f]?} ${host#[^e]} ${host%[a-z]}", ".shop.example eu.shop.example eu.shop.example"),
        ("${host/./-} ${host//./} ${host/*/x}", "eu-shop.example eushopexample eu.shop.example"),
        (r"${host/#eu/us} ${host/%ple/} ${word/\//$$}", "us.shop.example eu.shop.example éß$x"),
    ],
)
def test_results(text, result):
    assert substitute(text) == result


@pytest.mark.parametrize("text", ["${host-a}", "${a.b}", "${a[@]}", "${}", "${host", "${host#}", "${a:-" * 99])
def test_what_flux_cannot_read(text):
    with pytest.raises(BadSubstitution):
        substitute(text, strict=False)


def test_an_unset_variable_is_empty_unless_strict():
    assert substitute("a${no}b", strict=False) == "ab"
    with pytest.raises(BadSubstitution, match="variable no is not set"):
        substitute("${two:-${no^^}}")


def test_replacements_cannot_fill_the_memory():
    with pytest.raises(BadSubstitution, match="too long"):
        substitute("${host//e/" * 40 + "x" + "}" * 40)
