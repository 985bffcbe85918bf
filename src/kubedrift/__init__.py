"""Every real difference between Kubernetes manifests and a cluster, and nothing else."""

__version__ = "0.1.0"
