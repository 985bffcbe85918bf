"""Tables of what is known about particular kinds and tools."""
