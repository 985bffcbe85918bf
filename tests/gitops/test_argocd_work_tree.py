"""A work tree may have more files than Git gives to Argo CD, or fewer. No cluster is needed."""

import pytest

from tests.gitops.applications import application, config_map, rendered
from tests.gitops.staging import URL, custom

CHART = {"apiVersion": "v2", "name": "web", "version": "1.0.0"}


@pytest.fixture
def render(repository, offline):
    def call(*objects):
        repository.write("argocd/apps.yaml", *objects)
        return offline("render", "--argocd", "argocd")

    return call


def application_set(**generator):
    template = {"metadata": {"name": "app-{{path.basename}}"}, "spec": application("", "{{path}}")["spec"]}
    return custom(
        "ApplicationSet", "apps", "argocd", generators=[{"git": {"repoURL": URL, **generator}}], template=template
    )


def leave_out(repository, *names):
    repository.commit()
    repository.git("sparse-checkout", "set", "--no-cone", "/*", *(f"!/{name}" for name in names))


def add_submodule(repository, name):
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{repository.commit()},{name}")
    repository.write(".gitmodules", f'[submodule "one"]\n\tpath = {name}\n')
    (repository.root / name).mkdir(parents=True)


def test_a_file_that_git_ignores_is_left_out_unless_its_whole_folder_is(repository, render):
    repository.write(".gitignore", "clear.yaml\nforced.yaml\n/rendered\n")
    for name in ("web/new", "web/clear", "web/forced", "rendered/output"):
        repository.write(f"{name}.yaml", config_map(name.partition("/")[2]))
    repository.git("add", "--force", "web/forced.yaml")
    result = render(application("web"), application("rendered"))
    assert set(rendered(result)) == {"web", "new", "forced", "rendered", "output"}
    assert "left out web/clear.yaml, which Git ignores" in result.stderr


@pytest.mark.parametrize("remove", [leave_out, add_submodule])
@pytest.mark.parametrize(
    ("absent", "source"),
    [
        ("web", {}),
        ("web/more", {"directory": {"recurse": True}}),
        ("chart/templates", {"path": "chart"}),
        ("env", {"path": "chart", "helm": {"valueFiles": ["/env/a.yaml"], "ignoreMissingValueFiles": True}}),
        ("env", {"path": "chart", "helm": {"valueFiles": ["/*/a.yaml"]}}),
    ],
)
def test_a_source_with_files_that_are_not_checked_out_is_an_error(repository, render, remove, absent, source):
    repository.write("chart/Chart.yaml", CHART)
    repository.write("other/a.yaml", config_map("a"))
    if absent == "web/more":
        repository.write("web/b.yaml", config_map("b"))
    if remove is leave_out:
        repository.write(f"{absent}/a.yaml", config_map("unseen"))
    remove(repository, absent)
    result = render(application("web", source=source), application("other"))
    assert set(rendered(result, 2)) == {"web", "other", "a"}
    assert f"Application argocd/web: {absent} is in Git and is not checked out" in result.stderr


def test_an_absent_file_counts_only_where_it_would_be_read(repository, render):
    for name in ("web/a", "web/more/b", "part/c", "part/d"):
        repository.write(f"{name}.yaml", config_map(name[-1]))
    leave_out(repository, "web/more", "part/d.yaml")
    result = render(application("web"), application("part"))
    assert set(rendered(result, 2)) == {"web", "a", "part"}
    assert "part/d.yaml is in Git and is not checked out" in result.stderr


def test_a_git_generator_still_gives_the_folders_that_are_not_checked_out(repository, render):
    for name in ("here", "sparse"):
        repository.write(f"apps/{name}/a.yaml", config_map(name))
    add_submodule(repository, "apps/module")
    leave_out(repository, "apps/sparse")
    result = render(application_set(directories=[{"path": "apps/*"}]))
    assert set(rendered(result, 2)) == {"apps", "app-here", "app-sparse", "app-module", "here"}
    assert "searches the submodule apps/module" in render(application_set(directories=[{"path": "apps/*/*"}])).stderr
    result = render(application_set(files=[{"path": "apps/*/a.yaml"}]))
    assert "apps/sparse is in Git and is not checked out" in result.stderr
