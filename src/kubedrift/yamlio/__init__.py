"""Reads and writes YAML and JSON the way kubectl does."""
