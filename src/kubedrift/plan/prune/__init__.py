"""Finds the objects that have left the manifests."""
