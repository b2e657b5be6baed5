"""A drawing as the search holds it, and its text. Nothing here imports numba."""
