"""The pure core: paths, schemas, ownership, the target and the changes. No I/O."""
