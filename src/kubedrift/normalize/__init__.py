"""Turns an object into what the API server would store."""
