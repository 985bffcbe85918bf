"""The prune scope that Tanka's environment label gives."""

from tests.diff import samples


def stream(**environments):
    labels = {name: {"tanka.dev/environment": value} if value else {} for name, value in environments.items()}
    metadata = [{"name": name, "labels": labels[name]} for name in environments]
    return samples.stream(*({"apiVersion": "v1", "kind": "ConfigMap", "metadata": item} for item in metadata))


def test_only_the_inputs_environment_is_pruned(kubedrift, kubectl, namespace):
    kubectl("apply", "-f", "-", stdin=stream(stays=namespace, left=namespace, theirs="other", bare=None))
    assert kubedrift("apply", "-f", "-", "--prune", "--yes", stdin=stream(stays=namespace)).returncode == 0
    names = set(kubectl("get", "configmaps", "-o", "jsonpath={..metadata.name}").split())
    assert names - {"kube-root-ca.crt"} == {"stays", "theirs", "bare"}


def test_a_mixed_or_absent_label_is_explained(kubedrift):
    for piped, message in [(stream(a="x", b="y"), "2 environments"), (stream(a="x", b=None), "ConfigMap b at")]:
        failed = kubedrift("diff", "-f", "-", "--prune", stdin=piped)
        assert (failed.returncode, message in failed.stderr) == (2, True)
    assert "injectLabels" in kubedrift("diff", "-f", "-", "--prune", stdin=stream(a=None)).stderr
