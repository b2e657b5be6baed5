"""The options of `run`, `resume` and `fork` that belong to one kind of search.

Each module has `STARTING`, for `run` alone, and `SEARCHING`, for all three. An option that was not given
must come out as None or as an empty tuple.
"""
