"""Writes changes made in the cluster back into the manifests."""
