"""The tables of format 1, which no later change may alter.

Both hashes cover these columns as format 1 did. A later column counts only in a batch where it holds a value,
and reads as NULL in a store that lacks it. So adding a field or a kind of event disturbs no seal.
"""

COLUMNS: dict[str, tuple[str, ...]] = {
    "log_started": (
        "kind", "random_seed", "settings", "operators", "higher_is_better", "deciding_measures",
        "policy_window", "policy_floor", "engine", "about", "at",
    ),
    "log_given": ("name", "identity", "data"),
    "log_named": ("position", "name"),
    "log_forked": ("round", "origin", "at"),
    "log_retuned": ("round", "settings"),
    "log_launched": ("workers", "budget", "at"),
    "log_answered": ("round", "lane", "step", "kind", "key", "request", "answer", "seconds"),
    "log_drawn": (
        "round", "id", "lane", "origin", "parent", "donor", "operator", "element", "edit", "measures", "loss",
        "fingerprint", "size", "same_bytes", "same_as_parent", "verdict", "charged", "gain", "source_id",
    ),
    "log_described": ("id", "name", "value"),
    "log_kept": ("id", "data"),
    "log_called": ("round", "epoch", "id", "key"),
    "log_played": ("round", "id", "phase", "seed", "winner", "replayed", "seconds"),
    "log_judged": ("round", "id", "improvement", "phase", "outcome", "games", "wins", "losses", "detail"),
    "log_reviewed": (
        "round", "number", "improvement", "id", "status", "retry_count", "consecutive_null_diffs",
    ),
    "log_admitted": ("round", "id", "reward"),
    "log_evicted": ("round", "id", "reason"),
    "log_scored": ("round", "epoch", "check_number", "id", "score"),
    "log_chosen": ("round", "id", "score", "root"),
    "log_folded": ("round", "epoch", "elapsed_s"),
    "log_checkpointed": ("round", "state"),
    "log_ended": ("status", "reason", "elapsed_s", "at"),
    "log_seal": ("occasion", "round", "seal", "digest"),
}  # fmt: skip
