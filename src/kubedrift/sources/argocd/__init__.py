"""Builds Argo CD's Applications and ApplicationSets as Argo CD does."""
