"""Edits YAML and JSON files in place, keeping their comments and layout."""
