"""Refine a drawing towards an image."""
