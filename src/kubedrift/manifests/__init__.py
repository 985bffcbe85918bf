"""Files, folders and URLs, read into objects that know their file and line."""
