"""Renders a chart twice, to find the values and names that no cluster can equal because each rendering changes them."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import TypeVar

from kubedrift.differ import Origin
from kubedrift.manifests.helm_storage import manifests_of
from kubedrift.manifests.model import Manifest
from kubedrift.objects import Object, dig, id_of
from kubedrift.sources.undeployed import named

_Rendered = TypeVar("_Rendered")


class Renderings:
    """`render` takes a time zone, or None for the user's own. `stored` is the release that an upgrade starts from."""

    def __init__(self, render: Callable[[str | None], Object], stored: Object | None) -> None:
        self._stored = stored or {"manifest": ""}
        self._renamed: list[str] = []
        self.first = self._second = render(None)
        if (_documents(self.first), _hooks(self.first)) != (_documents(self._stored), _hooks(self._stored)):
            self._second = render_at_another_time(render, self.first["manifest"])
            self._restore_names()

    def origins(self) -> Iterator[Origin]:
        """Yields the origin of each manifest of the first rendering, in order."""
        stored = {id_of(item.body): item.body for item in _manifests(self._stored)}
        seconds = {id_of(item.body): item.body for item in _manifests(self._second)}
        is_deployed = dig(self._stored, "info", "status") == "deployed"
        for body in (item.body for item in _manifests(self.first)):
            second, before = seconds.get(id_of(body), body), stored.get(id_of(body))
            # Labels name the chart's version, so only a Job's spec tells whether it is still the one that has run.
            is_same = before is not None and _agree(*(_work_of(job) for job in (body, second, before)))
            yield Origin("chart", is_deployed and is_same, None if second == body else second)

    def notes(self) -> Iterator[str]:
        if self._renamed:
            yield f"a real upgrade would replace {', '.join(self._renamed)}, which every rendering names anew"
        stored, seconds = _hooks(self._stored), _hooks(self._second)
        changed = []
        for path, texts in _hooks(self.first).items():
            versions = [
                [item.body for item in _manifests({"manifest": "\n---\n".join(each)})]
                for each in (texts, seconds.get(path, texts), stored.get(path, []))
            ]
            if not _agree(*versions):
                changed += _manifests({"manifest": "\n---\n".join(texts)})
        if changed:
            yield f"the chart adds or alters hooks, which apply never runs: {named(changed)}"

    def _restore_names(self) -> None:
        """Gives each object with a random name the name that it has in the stored release, wherever that is used."""
        firsts, seconds = _manifests(self.first), _manifests(self._second)
        if [item.source.file for item in firsts] != [item.source.file for item in seconds]:
            return
        rendered = {id_of(item.body) for item in firsts}
        departed = [item for item in _manifests(self._stored) if id_of(item.body) not in rendered]
        for first, second in zip(firsts, seconds, strict=True):
            names = [item.body["metadata"]["name"] for item in (first, second)]
            prefix = fixed_part(*names)
            old = next((item for item in departed if _is_earlier_form(item, first, prefix)), None)
            if names[0] != names[1] and old:
                departed.remove(old)
                self.first = _with_name(self.first, names[0], old.body["metadata"]["name"])
                self._second = _with_name(self._second, names[1], old.body["metadata"]["name"])
                self._renamed.append(named([old]))


def render_at_another_time(render: Callable[[str | None], _Rendered], first: str) -> _Rendered:
    """Renders again. If the first rendering may hold the time, the clock must show another second and another date."""
    now = datetime.now().astimezone()
    if not any(sign in first for sign in (f"{now:%Y-%m-%d}", f"{now:%Y%m%d}", str(int(now.timestamp()))[:6])):
        return render(None)
    time.sleep(1 - now.microsecond / 1e6)
    # These two zones are 26 hours apart, so one of them always has another date. The signs in their names are reversed.
    is_other_date_ahead = (datetime.now(UTC) + timedelta(hours=14)).date() != now.date()
    return render("Etc/GMT-14" if is_other_date_ahead else "Etc/GMT+12")


def fixed_part(first: str, second: str) -> str:
    """Returns the start that two renderings of a random name share."""
    common = "".join(a for a, _ in takewhile(lambda both: both[0] == both[1], zip(first, second, strict=False)))
    # The random parts can begin alike by chance, so the fixed part ends at a separator.
    return re.sub(r"[^-.]*$", "", common).rstrip("0123456789-.")


def _manifests(release: Object) -> list[Manifest]:
    return [entry for entry in manifests_of(release) if isinstance(entry, Manifest)]


def _documents(release: Object) -> list[str]:
    """Returns the text of each object, in an order that does not depend on which of Helm's commands gave them."""
    return sorted(filter(None, map(str.strip, re.split(r"(?m)^---$", release["manifest"]))))


def _hooks(release: Object) -> dict[str, list[str]]:
    """Returns the text of each hook, by the template that it comes from."""
    by_template: dict[str, list[str]] = {}
    for hook in listed if isinstance(listed := release.get("hooks"), list) else ():
        by_template.setdefault(str(dig(hook, "path")), []).append(str(dig(hook, "manifest") or "").strip())
    return by_template


def _work_of(job: Object) -> object:
    return dig(job, "spec", "template", "spec")


def _agree(first: object, second: object, stored: object) -> bool:
    """Tells whether the stored value equals the first rendering, wherever the two renderings are equal."""
    if isinstance(first, dict) and isinstance(second, dict) and isinstance(stored, dict):
        return first.keys() == stored.keys() and all(_agree(first[k], second.get(k), stored[k]) for k in first)
    if isinstance(first, list) and isinstance(second, list) and isinstance(stored, list):
        return len(first) == len(stored) and all(map(_agree, first, second, stored))
    return first == stored or first != second


def _is_earlier_form(old: Manifest, new: Manifest, prefix: str) -> bool:
    """A stored object that went through a post-renderer may not name its template."""
    is_alike = old.source.file in (new.source.file, "<helm>") and id_of(old.body)[:3] == id_of(new.body)[:3]
    return is_alike and bool(old.body["metadata"]["name"].startswith(prefix))


def _with_name(release: Object, name: str, stored_name: str) -> Object:
    text = re.sub(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", lambda _: stored_name, release["manifest"])
    return {**release, "manifest": text}
