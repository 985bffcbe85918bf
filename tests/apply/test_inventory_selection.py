"""What --object and --path do to the record of a set's members."""

from tests.tools.test_kpt import config_map, members  # noqa: F401


def test_kpts_inventory_keeps_the_members_that_are_not_selected(members, command, live, write, tmp_path):  # noqa: F811
    for name in ("old.yaml", "sub/site.yaml"):
        (tmp_path / "pkg" / name).unlink()
    write("pkg/new.yaml", config_map("new"))
    command("apply", "-f", "pkg", "--prune", "--object=ConfigMap/old", "--object=ConfigMap/new")
    assert "old" not in {item["metadata"]["name"] for item in live.list("ConfigMap")}
    assert members() >= {"site", "kept", "loose", "new"}
    command("apply", "-f", "pkg", "--prune")
    assert (members(), live.list("Deployment", "apps/v1")) == ({"kept", "loose", "new"}, [])


def test_an_object_that_is_not_created_is_no_member(members, command, write):  # noqa: F811
    write("pkg/new.yaml", config_map("new"))
    command("apply", "-f", "pkg", "--path=data")
    assert "new" not in members()
