"""Renders the HTML report as one self-contained page."""
