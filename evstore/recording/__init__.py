"""Logging a search that evstore does not drive."""
