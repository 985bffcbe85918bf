"""Reads files, folders and URLs into objects that record their file and line."""
