"""Builds a Flux repository as its controllers do."""
