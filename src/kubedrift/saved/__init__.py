"""Reads saved objects in place of a cluster: snapshots, and the output of `kubectl get`."""
