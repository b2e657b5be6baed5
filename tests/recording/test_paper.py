"""The numbers of the notebook `paper`, against pymoo's own results and scipy's tests of them."""

from collections import defaultdict
from pathlib import Path

import nbformat
import numpy as np
import pymoo.optimize
import pytest
from scipy import stats

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "paper.ipynb"


def test_the_papers_table_is_scipys_verdict_on_pymoos_results(tmp_path, monkeypatch):
    results, minimize, names = defaultdict(list), pymoo.optimize.minimize, {}

    def noting(*arguments, **keywords):
        results[names["name"], names["function"]].append(minimize(*arguments, **keywords).F[0])

    cells = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    assert len("\n".join(cells).splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pymoo.optimize, "minimize", noting)
    monkeypatch.setattr("altair.renderers.enable", lambda _: None)
    # Three problems of the five are enough for every statistic.
    exec("\n".join(cells).replace('"rosenbrock", ', "").replace(', "griewank"', ""), names)
    comparison, algorithms, problems = names["comparison"], list(names["algorithms"]), names["problems"]
    assert [len(own) for own in results.values()] == [10] * 9

    table = comparison.frame.filter(figure="best loss")
    for (algorithm, problem), own in results.items():
        (row,) = table.filter(group=f"alg={algorithm}", problem=f"problem={problem}").to_dicts()
        interval = stats.quantile_test(own).confidence_interval()
        assert (row["median"], row["low"], row["high"]) == (np.median(own), *interval)

    verdicts = comparison.verdicts.sort("p").to_dicts()
    for place, row in enumerate(verdicts):
        holm = max(earlier["p"] * (len(verdicts) - n) for n, earlier in enumerate(verdicts[: place + 1]))
        assert row["p_adjusted"] == pytest.approx(min(holm, 1))
        if row["problem"]:
            problem = row["problem"].removeprefix("problem=")
            gaps = np.subtract(results[row["group"].removeprefix("alg="), problem], results["GA", problem])
            assert row["p"] == pytest.approx(stats.wilcoxon(gaps).pvalue)
            side = "better" if np.median(gaps) < 0 else "worse"
            assert row["verdict"] == (side if holm <= 0.05 else "no clear difference")
    assert {"better", "worse"} <= {row["verdict"] for row in verdicts}

    medians = np.array([[np.median(results[name, problem]) for problem in problems] for name in algorithms])
    ranks = dict(comparison.ranks.select("group", "mean_rank").rows())
    assert [ranks[f"alg={name}"] for name in algorithms] == list(stats.rankdata(medians, axis=0).mean(axis=1))
    assert comparison.friedman.statistic == pytest.approx(stats.friedmanchisquare(*medians).statistic)
    assert "(+)" in Path("table.tex").read_text()
