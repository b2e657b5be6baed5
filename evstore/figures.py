"""A run's figures as people read them, the same in the terminal and in a report."""

_SHARES = ("measured_as_parent", "no_op_draws", "no_op_reward", "reorder_weight")


def number(value: float | None) -> str:
    if value is None:
        return "-"
    is_count = abs(value) < 1e15 and (value == round(value) or abs(value) >= 1e4)
    # Adding zero turns -0.0 into 0.0.
    return f"{value + 0:,.0f}" if is_count else f"{value:.5g}"


def figure(name: str, value: float | None) -> str:
    """A figure of a run, such as one of `before_after`."""
    if value is not None and name in _SHARES:
        return f"{value:.1%}"
    if value is not None and name == "seconds":
        return number(float(f"{value:.3g}"))
    return number(value)
