"""Reads and writes YAML and JSON the way kubectl does, and reads a kpt package's YAML the way kpt does."""
