"""Runs the diffs of many objects, on one cluster or on many."""
