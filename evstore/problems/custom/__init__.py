"""A user's own problem."""
