"""The ways of searching code."""
