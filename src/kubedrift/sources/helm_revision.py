"""Finds the chart and the files of values of `--chart` in the revision that --base names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kubedrift.sources.manifest_set import SourceContext


@contextmanager
def chart_and_flags(
    chart: str, flags: Sequence[str], context: SourceContext
) -> Iterator[tuple[str | None, Sequence[str]]]:
    """Yields them as helm must get them. The chart is None if the revision lacks it."""
    if context.revision is None:
        yield chart, flags
        return
    flags = in_revision(flags, context)
    if not Path(chart).exists() or (folder := context.local(chart)) == chart:
        yield chart, flags  # A chart from a repository is the same at every revision.
    elif not Path(folder).exists():
        yield None, flags
    else:
        from kubedrift.sources.gitops.charts import Charts
        from kubedrift.sources.gitops.tree import Tree

        with Charts(context) as charts:  # This adds the chart's dependencies, which are seldom in Git.
            yield str(charts.in_tree(Tree(context.revision.folder), Path(folder)).path), flags


def in_revision(flags: Sequence[str], context: SourceContext) -> list[str]:
    """Points helm's and helmfile's flags at the revision's files, and leaves out the files that it lacks."""
    result = []
    for flag in flags:
        name, _, value = flag.partition("=")
        if name not in ("--values", "--set-file", "--state-values-file") or "://" in value:
            result.append(flag)
            continue
        for item in value.split(","):
            key, equals, path = item.rpartition("=") if name == "--set-file" else ("", "", item)
            if Path(local := context.local(path)).exists():
                result.append(f"{name}={key}{equals}{local}")
    return result
