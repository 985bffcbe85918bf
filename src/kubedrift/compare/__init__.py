"""The pure logic of a diff: field ownership, the target, the differences, ignore rules and masking. It does no I/O."""
