"""What the scores of mixes say of each edit, in units of the noise.

A score is the sum of its edits' effects, its own noise, and every step that the machine's level has taken
so far. Each of those unknowns is usually small and now and then large: a gain, an outlier, a jump. With
about as many edits as mixes, least squares would explain an outlier by a little of every edit. So each
unknown has a mixture of normal distributions for its prior, and the fit is by expectation propagation.
"""

from collections.abc import Sequence

import numpy as np

from evstore.rules.gate_odds import Belief, Floats

_NOISE_VARIANCES, _NOISE_ODDS = np.array([1, 3, 10, 100, 1e4]), np.array([1, 0.05, 0.02, 0.02, 0.001])
"""The middle ones are for edits that do not add up, and the last for outliers."""
_JUMP_VARIANCES, _STEP_ODDS = (4, 64, 1e4), np.array([1, 0.005, 0.01, 0.0005])
"""The first of the odds is that of a step of plain drift."""
_MIXES_TO_LEARN_NOISE, _MIXES_TO_LEARN_STEPS = 10, 20
"""Those odds weigh as much as this many of the run's own mixes."""
_NEAR = 24
"""A mix's noise is learnt from so many before and after it. It falls as edits that interact are settled."""
_LEVEL_VARIANCE = 1e4
_PASSES = 10


def fitted(design: Floats, scores: Floats, beliefs: Sequence[Belief], drift: float) -> tuple[Floats, Floats]:
    """The size that the mixes alone give each edit, and its variance.

    Args:
        design: A row for each mix, with 0.5 for an edit that is in it and -0.5 for one that is not.
        scores: In the order of measuring.
        beliefs: What was known of each edit before.
        drift: The variance of a usual step.
    """
    count, edits = design.shape
    terms = np.hstack([design, np.eye(count), np.tri(count)[:, 1:]])
    of_edits, of_noise, of_steps = slice(edits), slice(edits, edits + count), slice(edits + count, None)
    effects = [
        np.array(part) for part in zip(*((b.weights, b.means, b.variances) for b in beliefs), strict=True)
    ]
    step_variances, noise_odds, step_odds = np.array([drift, *_JUMP_VARIANCES]), _NOISE_ODDS, _STEP_ODDS
    neighbours = np.abs(np.subtract.outer(range(count), range(count))) <= _NEAR

    # A normal distribution stands in for each prior. At first the noise is wide and the level moves freely.
    means, variances = np.zeros(terms.shape[1]), np.zeros(terms.shape[1])
    means[of_edits] = [belief.mean for belief in beliefs]
    variances[of_edits] = [belief.deviation**2 + 0.01 for belief in beliefs]
    variances[of_noise], variances[of_steps] = 3.0, 0.5
    for _ in range(_PASSES):
        sizes, doubts = _told_by_the_rest(terms, scores, means, variances)
        _, *edit = _posterior(sizes[of_edits], doubts[of_edits], *effects)
        noise_parts, *noise = _posterior(sizes[of_noise], doubts[of_noise], noise_odds, 0.0, _NOISE_VARIANCES)
        step_parts, *step = _posterior(sizes[of_steps], doubts[of_steps], step_odds, 0.0, step_variances)
        noise_odds = neighbours @ noise_parts + _MIXES_TO_LEARN_NOISE * _NOISE_ODDS / _NOISE_ODDS.sum()
        step_odds = step_parts.sum(0) + _MIXES_TO_LEARN_STEPS * _STEP_ODDS / _STEP_ODDS.sum()

        # Each stand-in moves half way to the one that gives the same posterior as its mixture does.
        mean, variance = np.hstack([edit, noise, step])
        precisions = np.maximum(1 / variance - 1 / doubts, 0.05 / np.maximum(variance, doubts))
        pulls = precisions * mean + (mean - sizes) / doubts
        both = precisions + 1 / variances
        means, variances = (pulls + means / variances) / both, 2 / both
    return sizes[of_edits], doubts[of_edits]


def _told_by_the_rest(
    terms: Floats, scores: Floats, means: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """What the scores say of each unknown, given the priors of all the others: a size and its variance."""
    weighted = np.linalg.solve(terms * variances @ terms.T + _LEVEL_VARIANCE, terms)
    precisions = np.maximum((terms * weighted).sum(0), 1e-6)
    sizes = means + weighted.T @ (scores - terms @ means) / precisions
    return sizes, np.maximum(1 / precisions - variances, 1e-3)


def _posterior(
    sizes: Floats, doubts: Floats, odds: Floats, means: Floats | float, variances: Floats
) -> tuple[Floats, Floats, Floats]:
    """For each measured size: the chance of each part of the mixture, then the mean and the variance."""
    misses, totals = sizes[:, None] - means, variances + doubts[:, None]
    fits = np.log(odds + 1e-300) - misses**2 / totals / 2 - np.log(totals) / 2
    chances = np.exp(fits - fits.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    centres = means + variances / totals * misses
    mean = (chances * centres).sum(1)
    spreads = variances * doubts[:, None] / totals + (centres - mean[:, None]) ** 2
    return chances, mean, (chances * spreads).sum(1)
