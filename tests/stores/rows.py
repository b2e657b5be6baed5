"""What must stay the same about a store in every later release."""

from hashlib import sha256

VIEWS = ("candidates", "policy", "before_after")


def contents(store):
    runs = store.sql("select run, kind, draws, best, digest, seal from runs order by run").to_dicts()
    return {"runs": runs, "events": store.events.height, "candidates": store.candidates.height}


def rows(store, columns=None):
    """For each view, its columns and a hash of its rows. A later release may add columns."""
    found = {}
    for view in VIEWS:
        frame = store.sql(f"from {view}")
        frame = frame.select(columns[view]["columns"]) if columns else frame
        # A mean's last bits depend on the order in which DuckDB's threads add.
        text = sorted(repr([f"{v:.12g}" if isinstance(v, float) else v for v in row]) for row in frame.rows())
        found[view] = {"columns": frame.columns, "hash": sha256("".join(text).encode()).hexdigest()[:16]}
    return found
