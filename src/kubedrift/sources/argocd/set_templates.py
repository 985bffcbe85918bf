"""Fills a generator's parameters into an ApplicationSet's templates, in the old `{{name}}` style or as Go templates."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from kubedrift.errors import KubedriftError
from kubedrift.fields.values import value_at
from kubedrift.objects import ABSENT, Object
from kubedrift.sources.argocd.go_templates import Job, TemplateError, evaluate, fields_named, missing_key

# These Go templates need no engine: `{{ .a.b }}` and `{{ index .a.b 0 }}`.
_FIELDS = r"(?:\.[A-Za-z_]\w*+)++"
_PLAIN = re.compile(rf"\{{\{{ *+(?:({_FIELDS})|index ({_FIELDS}) ([1-9]?[0-9])) *+\}}\}}")
_OPTIONS = {f"missingkey={value}" for value in ("default", "invalid", "zero", "error")}
_MOST_SECONDS = 60  # This is for all the templates of one ApplicationSet.
_MOST_CHARACTERS, _MOST_TEXTS = 50_000_000, 1_000_000


class Templates:
    """The template style of one ApplicationSet. A method takes many values at once, so that helm is run only once."""

    def __init__(self, *, is_go: bool, options: Sequence[str]) -> None:
        if is_go and (unknown := set(options) - _OPTIONS):
            raise KubedriftError(f"spec.goTemplateOptions: Go templates have no option {min(unknown)!r}")
        self.is_go = is_go
        self._is_strict = list(options[-1:]) == ["missingkey=error"]
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._characters = self._texts = 0

    def fill(self, pairs: Sequence[tuple[Any, Object]]) -> list[Any]:
        """Returns each value with its parameters filled into all of its strings, map keys included."""
        jobs = []
        for value, parameters in pairs:
            texts = list(_texts_in(value)) if parameters else []
            self._count(texts)
            jobs += [Job(text, parameters) for text in texts if "{{" in text]
        filled = dict(zip(map(_key, jobs), self._filled(jobs, is_strict=self._is_strict), strict=True))

        def with_results(value: Any, parameters: Object) -> Any:
            return _mapped(value, lambda text: filled.get((text, id(parameters)), text))

        return [with_results(*pair) for pair in pairs]

    def fill_if_known(self, jobs: Sequence[Job]) -> list[str]:
        """Fills each text in, or leaves it as it is if it names a parameter that is missing."""
        complete, results = [], {}
        for job in jobs:
            chains = list(fields_named(job.text)) if self.is_go else []
            if all(value_at(job.parameters, fields) is not ABSENT for fields in chains):
                complete.append(job)
            elif any(fields[0] in job.parameters for fields in chains):
                # The missing field may be in a branch that is not taken, so the text is tried alone.
                try:
                    [results[_key(job)]] = self._filled([job], is_strict=True)
                except TemplateError as error:
                    if not error.is_missing_key:
                        raise
        results |= dict(zip(map(_key, complete), self._filled(complete, is_strict=True), strict=True))
        return [results.get(_key(job), job.text) for job in jobs]

    def _filled(self, jobs: Sequence[Job], *, is_strict: bool) -> list[str]:
        results = []
        for job in jobs:
            results.append(_plain_go(job, is_strict) if self.is_go else _old_style(job))
            self._count([results[-1] or ""])
        if rest := [job for job, result in zip(jobs, results, strict=True) if result is None]:
            evaluated = evaluate(rest, is_strict=is_strict, seconds=self._deadline - time.monotonic())
            self._count(evaluated)
        others = iter(evaluated if rest else ())
        return [next(others) if result is None else result for result in results]

    def _count(self, texts: Sequence[str]) -> None:
        self._texts += len(texts)
        self._characters += sum(map(len, texts))
        if self._texts > _MOST_TEXTS or self._characters > _MOST_CHARACTERS:
            raise _too_much_text()


def go_text(value: Any) -> str:
    """Prints a JSON value as Go's `%v` does. Go reads every number of JSON as a float, so a million is 1e+06."""
    if isinstance(value, dict):
        return f"map[{' '.join(f'{name}:{go_text(value[name])}' for name in sorted(value))}]"
    if isinstance(value, list):
        return f"[{' '.join(map(go_text, value))}]"
    if value is None or isinstance(value, bool | str):
        return value if isinstance(value, str) else "<nil>" if value is None else str(value).lower()
    number = Decimal(repr(float(value))).normalize()
    if -4 <= number.adjusted() < 6:
        return f"{number:f}"
    return f"{number.scaleb(-number.adjusted()):f}e{number.adjusted():+03d}"


def _key(job: Job) -> tuple[str, int]:
    return job.text, id(job.parameters)


def _old_style(job: Job) -> str:
    """Replaces each `{{name}}` whose parameter is text. Any other stays as it is."""
    parts, at = [], 0
    while (start := job.text.find("{{", at)) >= 0:
        if (end := job.text.find("}}", start + 2)) < 0:
            if at:
                raise TemplateError(job.text, "a {{ is never closed")
            break
        value = job.parameters.get(job.text[start + 2 : end].strip())
        parts += [job.text[at:start], value if isinstance(value, str) else job.text[start : end + 2]]
        at = end + 2
    return _joined([*parts, job.text[at:]])


def _plain_go(job: Job, is_strict: bool) -> str | None:
    """Fills in a Go template that only names fields. Returns None for any other."""
    parts, at = [], 0
    references = list(_PLAIN.finditer(job.text))
    if len(references) != job.text.count("{{") or "{{{" in job.text:
        return None
    for reference in references:
        value: Any = job.parameters
        for field in (reference[1] or reference[2]).split(".")[1:]:
            if isinstance(value, dict):
                if is_strict and field not in value:
                    raise missing_key(job.text, field)
                value = value.get(field, ABSENT)
            elif value is not ABSENT:
                raise TemplateError(job.text, f"can't evaluate field {field} in what is not a map")
        if reference[2]:
            if not isinstance(value, list) or int(reference[3]) >= len(value):
                return None
            value = value[int(reference[3])]
        parts += [job.text[at : reference.start()], "<no value>" if value in (None, ABSENT) else go_text(value)]
        at = reference.end()
    return _joined([*parts, job.text[at:]])


def _joined(parts: list[str]) -> str:
    if sum(map(len, parts)) > _MOST_CHARACTERS:
        raise _too_much_text()
    return "".join(parts)


def _too_much_text() -> KubedriftError:
    return KubedriftError("its templates give too much text")


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts_in(inner)


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """Returns a copy with every string changed. As in Argo CD, a field that is null is left out."""
    if isinstance(value, dict):
        return {change(name): _mapped(inner, change) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
