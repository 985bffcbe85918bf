"""Everything that talks to an API server, and its stand-in for saved objects."""
