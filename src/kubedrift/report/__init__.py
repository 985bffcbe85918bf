"""Renders a Plan as text, JSON, Markdown, HTML, a unified diff or GitHub annotations."""
