"""What older Kubernetes releases lack. A test is skipped for nothing else."""

import pytest

FIRST_MINOR = {
    "kubectl's move from client-side to server-side apply": 26,
    "kubectl diff --concurrency": 28,
    "kubectl auth whoami": 28,
    "ApplySets": 27,
    "claim retention policies": 27,
    "ValidatingAdmissionPolicy": 30,
}
# kubectl dropped these logging flags in 1.26, and kubedrift does not take them.
KLOG_FLAGS = {
    "--add-dir-header", "--alsologtostderr", "--log-backtrace-at", "--log-dir", "--log-file", "--log-file-max-size",
    "--logtostderr", "--one-output", "--skip-headers", "--skip-log-headers", "--stderrthreshold",
}  # fmt: skip


def has(control_plane, feature):
    return control_plane.minor >= FIRST_MINOR[feature]


def need(control_plane, feature):
    if not has(control_plane, feature):
        pytest.skip(f"Kubernetes 1.{control_plane.minor} lacks {feature}")
