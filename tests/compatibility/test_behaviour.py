"""The part of the surface that shows only in a run: exit statuses, and what watch prints and serves."""

import json
from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from tests.watch.running import Watch, config_map

STATUSES = ("unchanged", "changed", "create", "prune", "error")
EVENTS = ("drifted", "updated", "recovered", "error", "removed", "lost", "restored", "ready", "note")
SERIES = {
    *(f"gauge kubedrift_objects status={status}" for status in STATUSES),
    *(f"counter kubedrift_events_total type={event}" for event in EVENTS),
    "gauge kubedrift_collections mode=watching",
    "gauge kubedrift_collections mode=polling",
    "gauge kubedrift_drifted_objects",
    "gauge kubedrift_unverified_objects",
    "gauge kubedrift_cluster_visible",
    "gauge kubedrift_last_success_timestamp_seconds",
    "counter kubedrift_errors_total",
    "counter kubedrift_checks_total",
}
ADVICE = "Nothing may go. What is new goes in this test and in docs/reference/watch.md, and lasts for good."


def test_exit_statuses(kubedrift, kubectl, write):
    def expect(statuses):
        assert {line: kubedrift(*line.split()).returncode for line in statuses} == statuses

    write("m.yaml", json.dumps(config_map("flags", "off")))
    expect({"diff -f m.yaml": 1, "diff -f m.yaml --fail-on drift": 0, "apply -f m.yaml": 2, "undo --yes": 2})
    expect(
        {"apply -f m.yaml --dry-run": 0, "apply -f m.yaml --yes": 0, "diff -f m.yaml": 0, "scan --kind ConfigMap": 0}
    )
    kubectl("patch", "configmap", "flags", "-p", '{"data": {"k": "on"}}')
    kubectl("apply", "-f", write("other.yaml", json.dumps(config_map("other", "off"))))
    kubectl("label", "configmap", "other", "by=hand")
    expect({"diff -f m.yaml --fail-on drift": 1, "diff -f m.yaml --fail-on none": 0, "scan --kind ConfigMap": 1})
    expect({"snapshot -f m.yaml": 0, "adopt -f m.yaml --yes": 0, "undo --yes": 0, "demo": 0, "schema config": 0})
    expect({"diff -f gone.yaml --fail-on none": 2, "snapshot -f gone.yaml": 2, "diff --nonsense": 2, "nonsense": 2})


def test_what_watch_prints_and_serves(namespace, write, tmp_path, tmp_path_factory):
    write("m.yaml", json.dumps(config_map("flags", "off")))
    log = tmp_path_factory.mktemp("log") / "stderr"
    with closing(Watch(["watch", "-f", "m.yaml", "-o", "json"], tmp_path, log)) as watch:
        drifted, ready = watch.event("drifted"), watch.event("ready")
        assert drifted.keys() == {"schemaVersion", "time", "cluster", "type", "object"}, ADVICE
        assert ready.keys() == {"schemaVersion", "time", "cluster", "type", "message"}, ADVICE
        assert (drifted["schemaVersion"], drifted["object"]["status"]) == (1, "create")
        assert [watch.get(route).status for route in ("/healthz", "/livez", "/other")] == [200, 200, 404]
        series = {
            " ".join([family.type, sample.name, *map("=".join, sample.labels.items())])
            for family in text_string_to_metric_families(watch.get("/metrics").data.decode())
            for sample in family.samples
            if sample.name.startswith("kubedrift_")
        }
        assert series == SERIES, ADVICE
        watch.process.terminate()
        assert watch.process.wait() == 0
