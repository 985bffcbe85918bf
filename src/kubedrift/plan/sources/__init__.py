"""What each deploy tool means by its input: which objects count, how they are stamped, and what may be pruned."""
