"""Renders a Plan."""
