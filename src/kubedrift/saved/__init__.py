"""Saved objects that stand in for a cluster: snapshots, and the output of `kubectl get`."""
