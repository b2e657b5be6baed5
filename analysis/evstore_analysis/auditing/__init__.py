"""Where a search wasted its budget or fooled itself. Each finding is one query in `findings/`."""

from collections.abc import Iterable
from pathlib import Path

from evstore import Store
from evstore_analysis import sql
from evstore_analysis.auditing.queries import FINDINGS, built_in, cases_of, from_file
from evstore_analysis.auditing.results import Audit, Cost, Finding, Unexamined
from evstore_analysis.grouping import grouped

__all__ = ["FINDINGS", "Audit", "Cost", "Finding", "Unexamined", "audit"]


def audit(store: Store, findings: str | Path | Iterable[str | Path] = (), *, excluded: bool = False) -> Audit:
    """Run every finding's query over a store's runs.

    Args:
        store: An open store. To audit one run, open it with `run=`.
        findings: SQL files with findings of your own, which run after the built-in ones.
        excluded: Whether to audit the runs that are labelled as excluded too.

    Example:
        >>> with evstore.record("audited.duckdb") as run:
        ...     for loss in [3, None, None, None, 2]:
        ...         _ = run.draw(operator="sample", measures={"loss": loss})
        >>> with evstore.open("audited.duckdb") as store:
        ...     print([(case.finding, case.cost.draws) for case in evstore_analysis.audit(store)])
        [('crashes', 3)]
    """
    queries = [built_in(name) for name in FINDINGS]
    for path in [findings] if isinstance(findings, str | Path) else findings:
        queries.append(from_file(Path(path), [query.name for query in queries]))
    runs = {run["run"]: run for run in sql.rows(store.reader, "run_figures")}
    left_out = [name for name, run in runs.items() if run["excluded"] and not excluded]
    audited = [name for name in runs if name not in left_out]
    gaps = [
        Unexamined(**gap) for gap in sql.rows(store.reader, "audit_unexamined") if gap["run"] not in left_out
    ]
    cases = []
    for query in queries:
        # On a long run each query takes a while, so none is asked that has nothing to look at.
        if examined := set(audited) - {gap.run for gap in gaps if gap.finding == query.name}:
            cases += [case for case in cases_of(store, query, runs) if case.run in examined]
    groups = grouped([runs[name] for name in audited])
    return Audit(cases, groups, [query.name for query in queries], gaps, left_out)
