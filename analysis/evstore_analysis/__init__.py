"""Comparing, auditing, charting and importing runs."""
