"""The tests and intervals, against scipy and against every case that can happen."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from evstore_analysis.comparing.inference import RankSums, SignedRanks, estimate, holm, rank_test
from evstore_analysis.comparing.verdicts import Question, answered


def contrasts(*tests):
    return list(answered({n: Question(test, False) for n, test in enumerate(tests)}, {}).values())


@pytest.mark.parametrize("seeds", [3, 5, 6, 7, 8])
def test_of_all_signs_that_paired_differences_can_have_at_most_5_percent_get_a_verdict(seeds):
    sizes = np.arange(1, seeds + 1) ** 1.5
    found = [contrasts(SignedRanks(sizes * signs))[0] for signs in product((-1, 1), repeat=seeds)]
    decided = [each.verdict in ("better", "worse") for each in found]
    assert np.mean(decided) <= 0.05
    assert any(decided) == (seeds >= 6)
    missed = [each.p is not None and not each.difference.low <= 0 <= each.difference.high for each in found]
    assert missed == decided


@pytest.mark.parametrize(("ours", "theirs"), [(3, 3), (4, 4), (3, 7), (5, 5)])
def test_of_all_orders_that_unpaired_runs_can_have_at_most_5_percent_get_a_verdict(ours, theirs):
    values = np.arange(ours + theirs) ** 1.5
    found = [
        contrasts(RankSums(values[list(own)], np.delete(values, own)))[0]
        for own in combinations(range(ours + theirs), ours)
    ]
    decided = [each.verdict in ("better", "worse") for each in found]
    assert np.mean(decided) <= 0.05
    assert any(decided) == (ours + theirs > 6)
    missed = [each.p is not None and not each.difference.low <= 0 <= each.difference.high for each in found]
    assert missed == decided


@pytest.mark.parametrize("runs", [6, 7, 10, 17, 30, 200])
def test_a_medians_interval_is_scipys(runs):
    values = np.random.default_rng(runs).standard_cauchy(runs)
    ours = estimate(values.tolist())
    assert (ours.low, ours.high) == tuple(stats.quantile_test(values).confidence_interval())


def test_too_few_seeds_get_no_interval_and_are_told_how_many_would_do():
    assert estimate([1, 2, 3, 4, 5]).low is None
    (alone,) = contrasts(SignedRanks(np.arange(1.0, 6)))
    assert (alone.verdict, alone.seeds_needed, alone.difference.low) == ("too few seeds to tell", 6, None)
    assert {each.seeds_needed for each in contrasts(*[SignedRanks(np.arange(1.0, 8))] * 5)} == {8}
    assert {each.verdict for each in contrasts(*[SignedRanks(np.arange(1.0, 9))] * 5)} == {"worse"}
    assert contrasts(RankSums(np.arange(3.0), np.arange(3.0) + 9))[0].seeds_needed == 4


def test_ties_are_tested_by_permutation():
    solved, stuck = np.zeros(8), np.array([0, 0, 1, 1, 1, 1, 2, 2.0])
    exact = stats.mannwhitneyu(solved, stuck, method=stats.PermutationMethod(n_resamples=np.inf))
    assert RankSums(solved, stuck).result() == (pytest.approx(exact.pvalue), False)
    assert SignedRanks(solved - stuck).result() == (2 / 64, False)
    assert contrasts(SignedRanks(solved))[0].verdict == "no clear difference"


def test_holm_steps_down():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_runs_are_paired_only_by_seeds_that_most_of_them_share():
    ten = [(seed, float(seed)) for seed in range(10)]
    assert (rank_test(ten[:9], ten[::-1]).paired, rank_test(ten[:9], ten).size) == (True, 9)
    assert not rank_test(ten[:5], ten).paired
    assert not rank_test([(0, 1.0), (0, 2.0)], [(0, 3.0), (0, 4.0)]).paired
    assert not rank_test([(None, 1.0)], [(None, 3.0)]).paired
