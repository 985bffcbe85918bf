"""Renders the results of a run on many clusters."""
