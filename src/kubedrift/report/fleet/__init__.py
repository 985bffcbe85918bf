"""Renders a Fleet."""
