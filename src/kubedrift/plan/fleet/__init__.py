"""One comparison on many clusters."""
