"""The program behind the GitHub Action. It runs one diff, and writes the log, annotations, job summary and reports."""

import os
import sys
import tempfile
from pathlib import Path

from kubedrift.cli import diff
from kubedrift.cli.main import COULD_NOT_CHECK, guarded, parse
from kubedrift.cli.output import FORMATS, basis_from, print_summary
from kubedrift.cli.switches import with_defaults
from kubedrift.errors import KubedriftError
from kubedrift.report.markdown import render_failure


def run() -> int:
    """Runs the diff, and returns its exit status. The Markdown report and the outputs are written even if it fails."""
    folder = Path(tempfile.mkdtemp(prefix="kubedrift-report-", dir=os.environ.get("RUNNER_TEMP")))
    outputs = {"exit-status": str(COULD_NOT_CHECK), "markdown": str(folder / "report.md")}
    comment = render_failure("see the job's log")
    try:
        args = parse("kubedrift", ["diff", *_arguments()])
        plan = diff.plan_from(args)
        (folder / "report.json").write_text(FORMATS["json"](plan, args), encoding="utf-8", newline="\n")
        sys.stdout.write(FORMATS["text"](plan, args) + FORMATS["github"](plan, args))
        print_summary(plan, basis_from(args))
        comment, status = FORMATS["markdown"](plan, args), diff.exit_status(plan, args)
        outputs |= {"exit-status": str(status), "json": str(folder / "report.json")}
        return status
    except KubedriftError as error:
        comment = render_failure(str(error))
        raise
    finally:
        Path(outputs["markdown"]).write_text(comment, encoding="utf-8", newline="\n")
        _append("GITHUB_STEP_SUMMARY", comment)
        _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _arguments() -> list[str]:
    """Converts the Action's inputs to arguments of `kubedrift diff`, one for each line of an input."""

    def lines(name: str) -> list[str]:
        return [line.strip() for line in os.environ.get(f"INPUT_{name}", "").splitlines() if line.strip()]

    flags = {
        "PATH": "--filename",
        "KUSTOMIZE": "--kustomize",
        "HELM_RELEASE": "--helm-release",
        "HELMFILE": "--helmfile",
        "FLUX": "--flux",
        "ARGOCD": "--argocd",
    }
    sources = [f"{flag}={value}" for name, flag in flags.items() for value in lines(name)]
    defaults = [
        f"{flag}={value}" for name, flag in (("FAIL_ON", "--fail-on"), ("BASE", "--base")) for value in lines(name)
    ]
    return with_defaults(defaults, [*sources, *lines("ARGS")])


def _append(variable: str, text: str) -> None:
    """Appends `text` to the file that an environment variable names, if that variable is set."""
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8", newline="\n") as file:
            file.write(text)


if __name__ == "__main__":
    sys.exit(guarded(run))
