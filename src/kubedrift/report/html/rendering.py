"""Fills in the HTML template. Only the page's own style and script are trusted, and everything else is escaped."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from kubedrift.report.changes import KEPT_REASONS, change_marks
from kubedrift.report.excerpts import yaml_lines
from kubedrift.report.fleet.wording import KEY, fleet_line, signs
from kubedrift.report.html.cards import object_count
from kubedrift.report.html.filters import blamed, is_held
from kubedrift.report.html.page import Page
from kubedrift.report.html.sides import side_by_side
from kubedrift.report.summary import count
from kubedrift.report.terminal import escape
from kubedrift.report.wording import MANIFESTS, Basis, Detail, place, plural
from kubedrift.results import ClusterResult, Fleet, Plan
from kubedrift.version import __version__

_FOLDER = Path(__file__).parent
_SCRIPTS = ("search.js", "filters.js", "page.js")  # Each uses what the earlier ones define.
_HELPERS = {
    "KEPT_REASONS": KEPT_REASONS, "KEY": KEY, "version": __version__,
    "blamed": blamed, "change_marks": change_marks, "count": count, "fleet_line": fleet_line, "is_held": is_held,
    "object_count": object_count, "place": place, "plural": plural, "side_by_side": side_by_side,
    "signs": signs, "yaml_lines": yaml_lines,
}  # fmt: skip


@cache
def _environment() -> Environment:
    return Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render_html(
    found: Plan | Fleet,
    *,
    show_kept: bool,
    now: datetime | None = None,
    basis: Basis = MANIFESTS,
    detail: Detail = "folded",
    command: str = "",
    shows_secrets: bool = False,
) -> str:
    """Returns the page for one cluster or many. `command` is the command line that made it, without credentials."""
    fleet = found if isinstance(found, Fleet) else Fleet((ClusterResult(context=found.cluster, plan=found),))
    style, *scripts = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("page.css", *_SCRIPTS))
    script = "\n".join(['"use strict";', *scripts])
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = (
        _environment()
        .get_template("page.html.jinja", globals=_HELPERS)
        .render(
            page=Page(fleet, is_fleet=fleet is found, show_kept=show_kept, basis=basis, detail=detail),
            now=now or datetime.now(UTC),
            command=command,
            shows_secrets=shows_secrets,
            policy=Markup(policy),
            style=Markup(style),
            script=Markup(script),
        )
    )
    # The page may be printed in a CI job, so escape anything that the runner would take for a workflow command.
    return re.sub(r"(?m)^( *):(?=:)", r"\1&#58;", page).replace("##[", "#&#35;[") + "\n"


def _visible(value: object) -> object:
    """Escapes control and bidirectional characters, which a browser would hide or use to reorder text."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(map(escape, value.split("\n")))
    return value


def _digest(source: str) -> str:
    """Returns the hash by which the Content Security Policy allows an inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
