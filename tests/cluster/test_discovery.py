"""Kinds, schemas and their cache."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from kubedrift.cluster.cache import DiskCache
from kubedrift.cluster.errors import ApiError
from kubedrift.cluster.interface import Resource
from tests.support.relays import answer


def deployment_schema(cluster):
    return cluster.schema(cluster.resource("apps/v1", "Deployment"))


def test_cold_run_fetches_once_and_warm_run_only_the_index(open_cluster, gateway):
    with ThreadPoolExecutor(8) as pool:
        [schema] = set(pool.map(deployment_schema, [open_cluster()] * 8))
    assert schema.name == "io.k8s.api.apps.v1.Deployment"
    assert len(gateway.seen) == 3
    warm = deployment_schema(open_cluster())
    assert warm.child("spec").child("template").child("spec").child("containers").keys == ("name",)
    assert gateway.seen[3:] == ["GET /prefix/openapi/v3"]


def test_miss_is_asked_of_the_server_once(open_cluster, gateway):
    deployment_schema(open_cluster())
    cluster = open_cluster()
    for _ in range(2):
        for api_version in ("apps/v1", "apps/v9", "v9", "no.example/v1", "../v1", ""):
            assert cluster.resource(api_version, "Nothing") is None
    assert (gateway.count("prefix/apis/apps/v1"), gateway.count("no.example")) == (2, 1)


def test_new_custom_resource_after_refresh(cluster, control_plane, namespace):
    group = f"{namespace}.example"
    assert cluster.resource(f"{group}/v1", "Toy") is None
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer", "default": 3}}}}
    spec = {
        "group": group,
        "scope": "Cluster",
        "names": {"kind": "Toy", "plural": "toys"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    control_plane.request("POST", crds, {"metadata": {"name": f"toys.{group}"}, "spec": spec})
    control_plane.wait_for(f"/apis/{group}/v1")
    control_plane.wait_for(f"/openapi/v3/apis/{group}/v1")
    cluster.refresh()
    toys = cluster.resource(f"{group}/v1", "Toy")
    assert (toys.plural, toys.namespaced, cluster.schema(toys).child("size").default) == ("toys", False, 3)
    assert cluster.schema(Resource("no.example/v1", "Toy", "toys", False)) is None


@pytest.mark.parametrize("fault", [answer(503), answer(404, b"<html>"), answer(200, b"{}")])
def test_failed_discovery_is_not_a_miss(cluster, gateway, fault):
    gateway.spoil("prefix/apis/apps/v1", fault)
    with pytest.raises(ApiError, match="apps/v1"):
        cluster.resource("apps/v1", "Deployment")
    api_resources = cluster.api_resources()
    assert "apps/v1" in api_resources.failures
    assert [found.api_version for found in api_resources.resources if found.kind == "HorizontalPodAutoscaler"] == [
        "autoscaling/v2"
    ]


def test_failed_schema_is_not_a_missing_one(cluster, gateway):
    gateway.spoil("/openapi/v3", answer(503))
    assert cluster.resource("apps/v1", "Deployment").plural == "deployments"
    with pytest.raises(ApiError, match="503"):
        deployment_schema(cluster)


def test_nothing_is_cached_without_openapi(cluster, gateway, tmp_path):
    gateway.spoil("/openapi/v3", answer(404))
    assert deployment_schema(cluster) is None
    assert not (tmp_path / "cache").exists()


def test_document_that_changed_after_the_index_was_read(cluster, gateway, tmp_path):
    index = {"paths": {"apis/apps/v1": {"serverRelativeURL": "/openapi/v3/apis/apps/v1?hash=OLD"}}}
    gateway.spoil("/openapi/v3", answer(200, json.dumps(index).encode()), times=1)
    assert "spec" in deployment_schema(cluster).fields
    assert not list(tmp_path.rglob("schemas*"))


def test_corrupt_or_unwritable_cache_is_harmless(open_cluster, tmp_path, write):
    deployment_schema(open_cluster())
    [file] = tmp_path.rglob("schemas*")
    file.write_bytes(file.read_bytes().replace(b'"spec"', b'"spek"'))
    assert "spec" in deployment_schema(open_cluster()).fields
    assert "spec" in deployment_schema(open_cluster(cache_dir=write("a-file", ""))).fields


def test_cache_is_private_per_server_and_keeps_one_version(tmp_path):
    cache = DiskCache(tmp_path, "https://a.invalid")
    cache.store("name", "1", ["old"])
    cache.store("name", "2", ["new"])
    assert (cache.load("name", "1"), cache.load("name", "2")) == (None, ["new"])
    assert DiskCache(tmp_path, "https://a.invalid/other").load("name", "2") is None
    paths = list(tmp_path.rglob("*"))
    assert sum(path.is_file() for path in paths) == 1
    assert os.name == "nt" or not any(path.stat().st_mode & 0o077 for path in paths)


def test_minor_version(cluster, control_plane):
    assert cluster.minor_version() == control_plane.minor
