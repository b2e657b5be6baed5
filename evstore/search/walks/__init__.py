"""The loop in which lanes walk from a pool of parents."""
