"""Evaluates an ApplicationSet's Go templates with `helm template`, which has the same engine and the same Sprig.

Each template becomes a partial of a temporary chart. It is rewritten where Helm would differ from Argo CD: in what a
missing key gives, and in the functions that only one of them has.
"""

import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from kubedrift.errors import KubedriftError
from kubedrift.knowledge.application_sets import HELM_ONLY_FUNCTIONS, UNREPEATABLE_FUNCTIONS
from kubedrift.objects import Object
from kubedrift.sources.gitops.processes import run_limited

_STRING = r""""(?:[^"\\\n]|\\.)*+"|`[^`]*+`|'(?:[^'\\\n]|\\.)*+'"""
# An action that is never closed runs to the end of the text, so that the search does not start over at each `{{`.
_ACTION = re.compile(rf"\{{\{{(?:(?:- )?/\*(?:.*?\*/|.*))?(?:{_STRING}|(?!\}}\}}).)*+(?:\}}\}}|\Z)", re.DOTALL)
_WORD = re.compile(
    rf"/\*.*|{_STRING}|\)(?:\.\w+)*+|[0-9][\w.]*+|(?P<root>\$\w*+)?(?P<fields>(?:\.[^\W\d]\w*+)++)|\$\w*+"
    r"|(?P<slugify>slugify\b(?:\s+(?P<size>[0-9]{1,4})(?:\s+(?P<smart>true|false))?\b)?)|(?P<function>\w++)",
    re.DOTALL,
)
_RENAMED = {
    "normalize": 'include "kubedrift.normalize"',
    "fromJson": "mustFromJson",
}  # Helm's fromJson gives only maps.
_MISSING = "map has no entry for key"
_MOST_FIELDS, _MOST_QUOTED = 30, 120
_NORMALIZE = """{{ define "kubedrift.normalize" -}}
{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}
{{- end }}"""
_WORDS_OF_SLUG = 'regexReplaceAll "[-.]+" ({}) "-" | trimAll "-"'
_OUTPUT = """{{- $input := .Files.Get "input.json" | mustFromJson }}
apiVersion: v1
kind: ConfigMap
metadata: {name: results}
results:
{{- range $job := $input.jobs }}
- result={{ include (first $job) (index $input.parameters (int (last $job))) | b64enc }}
{{- end }}
"""


class Job(NamedTuple):
    text: str
    parameters: Object


class TemplateError(KubedriftError):
    """A template that cannot be evaluated."""

    def __init__(self, text: str, reason: str) -> None:
        shown = " ".join(text.split())
        super().__init__(f"the template `{shown[:_MOST_QUOTED]}{'…' * (len(shown) > _MOST_QUOTED)}` fails: {reason}")
        self.is_missing_key = _MISSING in reason or "can't evaluate field" in reason


def missing_key(text: str, key: str) -> TemplateError:
    return TemplateError(text, f'{_MISSING} "{key}"')


def fields_named(text: str) -> Iterator[list[str]]:
    """Yields each chain of fields that starts at `.` or `$`, such as `.path.basename`."""
    for action in _ACTION.finditer(text):
        for word in _WORD.finditer(action[0]):
            if word["fields"] and word["root"] in (None, "$"):
                yield word["fields"].split(".")[1:]


def evaluate(jobs: Sequence[Job], *, is_strict: bool, seconds: float) -> list[str]:
    """Returns what each job gives, from one run of helm. `is_strict` stands for the option `missingkey=error`."""
    texts = {text: index for index, text in enumerate(dict.fromkeys(job.text for job in jobs))}
    parameters = {id(job.parameters): job.parameters for job in jobs}
    positions = {identity: index for index, identity in enumerate(parameters)}
    calls = [(f"set/templates/_{texts[job.text]}.tpl", positions[id(job.parameters)]) for job in jobs]
    definitions = {_NORMALIZE}
    files = {
        f"templates/_{index}.tpl": _rewritten(text, index, is_strict, definitions) for text, index in texts.items()
    }
    files |= {
        "Chart.yaml": "apiVersion: v2\nname: set\nversion: 1.0.0\n",
        "input.json": json.dumps({"jobs": calls, "parameters": list(parameters.values())}),
        "templates/_functions.tpl": "\n".join(definitions),
        "templates/results.yaml": _OUTPUT,
    }
    done = _run_helm(files, seconds)
    if done.returncode:
        raise _error(done.stderr.decode(errors="replace"), list(texts))
    results = re.findall(rb"^- result=(\S*)$", done.stdout, re.MULTILINE)
    if len(results) != len(jobs):
        raise KubedriftError("helm did not give a result for each Go template")
    return [b64decode(result).decode(errors="replace") for result in results]


def _run_helm(files: dict[str, str], seconds: float) -> subprocess.CompletedProcess[bytes]:
    if not (helm := shutil.which("helm")):
        raise KubedriftError("its Go templates are evaluated with helm, which is not on PATH")
    with TemporaryDirectory(prefix="kubedrift-") as folder:
        Path(folder, "chart", "templates").mkdir(parents=True)
        for name, text in files.items():
            Path(folder, "chart", name).write_text(text, encoding="utf-8", errors="replace", newline="")
        # Without further flags, `helm template` asks no cluster and no name server.
        environment = {**os.environ, "KUBECONFIG": str(Path(folder, "none")), "HELM_NO_PLUGINS": "1", "HELM_DEBUG": ""}
        command = [helm, "template", "set", str(Path(folder, "chart"))]
        return run_limited("helm, which evaluates its Go templates,", command, max(round(seconds), 1), environment)


def _error(stderr: str, texts: list[str]) -> KubedriftError:
    """Finds the template and the cause in helm's message, whose other parts speak of the temporary chart."""
    message = " ".join(stderr.partition("Use --debug")[0].split())
    indexes = re.findall(r"templates/_([0-9]+)\.tpl", message)
    if (missing := re.search(r"missing=([0-9]+)=(\w+)", message)) and int(missing[1]) < len(texts):
        return missing_key(texts[int(missing[1])], missing[2])
    reason = re.split(r"at <.*?>: |\.(?:tpl|yaml)[:0-9]*\)?: ", message)[-1][:300]
    if indexes and int(indexes[-1]) < len(texts):
        return TemplateError(texts[int(indexes[-1])], reason)
    return KubedriftError(f"its Go templates cannot be evaluated: {reason.removeprefix('Error: ') or 'helm failed'}")


def _rewritten(text: str, number: int, is_strict: bool, definitions: set[str]) -> str:
    """Returns a template as Helm must be given it, and adds the definitions that it needs."""

    def rewrite(word: re.Match[str]) -> str:
        if word["fields"]:
            if len(fields := word["fields"].split(".")[1:]) > _MOST_FIELDS:
                raise TemplateError(text, "a chain of fields is too long")
            return _chain(word["root"] or "", fields, number, is_strict)
        if word["slugify"]:
            name, definition = _slugify(int(word["size"] or 50), is_smart=word["smart"] != "false")
            definitions.add(f'{{{{ define "{name}" }}}}{definition}{{{{ end }}}}')
            return f'include "{name}"'
        if word["function"] in HELM_ONLY_FUNCTIONS:
            raise TemplateError(text, f'function "{word[0]}" not defined')
        if re.fullmatch(UNREPEATABLE_FUNCTIONS, word["function"] or ""):
            raise TemplateError(text, f"{word[0]} gives another result each time, so there is nothing to compare")
        return _RENAMED.get(word[0], word[0])

    return _ACTION.sub(lambda action: _WORD.sub(rewrite, action[0]), text)


def _chain(root: str, fields: list[str], number: int, is_strict: bool) -> str:
    """Rewrites `.a.b`. Helm fails if `a` is missing and not if `b` is. Argo CD fails for both, or else for neither."""
    value, checks = root, []
    for field in fields:
        holder = value or "."
        is_no_map = f'ne (typeOf {holder}) "map[string]interface {{}}"'
        checks.append(f'(or ({is_no_map}) (hasKey {holder} "{field}") (fail "missing={number}={field}"))')
        value = f"({value}.{field})"
    return f"(and {' '.join(checks)} {value})" if is_strict else value


def _slugify(size: int, *, is_smart: bool) -> tuple[str, str]:
    """Returns a name and a template for `slugify` with these arguments. A smart cut falls between words."""
    name, normalized = f"kubedrift.slugify.{size}.{is_smart}", 'include "kubedrift.normalize" .'
    if not is_smart:
        return name, f"{{{{ {_WORDS_OF_SLUG.format(f'{normalized} | trunc {size}')} }}}}"
    start = f"{{{{ $slug := {_WORDS_OF_SLUG.format(normalized)} }}}}"
    cut = f'regexReplaceAll "-[^-]*$" (trunc {size + 1} $slug) "" | trunc {size}'
    return name, f"{start}{{{{ or (and (gt (len $slug) {size}) {size} ({cut})) $slug }}}}"
