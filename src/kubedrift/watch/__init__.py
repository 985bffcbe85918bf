"""Keeps a diff up to date as the cluster and the manifests change, and reports each change."""
