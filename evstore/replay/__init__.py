"""Verifying a store: its seals, its rules, and its strategy played again."""
