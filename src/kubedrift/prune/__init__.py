"""Finds the objects that have left the manifests, and keeps kpt's inventory of them true."""
