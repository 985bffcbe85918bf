"""Finds drift with no manifests, from the records that the cluster holds and from who owns each field."""
