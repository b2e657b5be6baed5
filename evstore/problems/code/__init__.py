"""Evolving source code against games or a score."""
