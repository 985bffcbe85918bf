"""Carries a Plan out."""
