"""Finds hand edits with no manifests, from who owns each field."""
