"""Joins manifests, the cluster and the engines into a Plan."""
