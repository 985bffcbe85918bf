"""Keeps a Plan current as the cluster and the manifests change, and tells of each change."""
