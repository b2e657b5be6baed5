"""What repeated measurements say of a task's noise, and what they say of the gap between two programs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from statistics import median
from typing import NamedTuple

import numpy as np

FAR = 1e6
"""In units of the noise. Greater gaps are cut to this, so that no penalty score overflows a square."""

# Each row is one account of the noise: whether it grows with the score, the variance that drift adds with
# each measurement (in units of the noise's own), and the share of repeats that hold an outlier.
_ACCOUNTS = np.array(list(product((0, 1), (0.0005, 0.005, 0.05, 0.4), (0.0, 0.12))))
_DOUBT = (
    _ACCOUNTS[:, 0]
    + 0.6 * (_ACCOUNTS[:, 1] > 0.001)
    + 1.4 * (_ACCOUNTS[:, 1] > 0.01)
    + 2.5 * (_ACCOUNTS[:, 2] > 0)
)
"""The log-likelihood that an account must win before it displaces a plainer one."""
OUTLIER_SPREAD = 6.0

# An edit whose effect is about as small as the noise also says where its parent stands.
_NEAR, _NEAR_MEAN, _NEAR_MEAN_VARIANCE = 3.5, -0.3, 0.06


class Reading(NamedTuple):
    """One measurement. More is better."""

    number: int
    id: int
    value: float


class Repeat(NamedTuple):
    """Two measurements in a row of one program, `lag` measurements apart."""

    first: float
    second: float
    lag: int


class Link(NamedTuple):
    """A program's parent and, if its edits were measured elsewhere before, what they gained there."""

    parent: int
    gain: float | None = None
    error: float = 0.0


@dataclass(frozen=True)
class NoiseModel:
    scale: float
    relative: bool
    drift: float
    outliers: float
    """The chance that one measurement is far off."""

    @property
    def is_plain(self) -> bool:
        """Whether there is no sign of outliers, or of more than a slight drift."""
        return not self.outliers and self.drift < 0.01

    def at(self, value: float) -> float:
        """The standard deviation of one measurement of a program that scores about `value`."""
        return max(self.scale * abs(value) if self.relative else self.scale, 1e-300)


@dataclass(frozen=True)
class Gap:
    """How much better a candidate measures than its parent, in units of the noise, which is `unit`."""

    unit: float
    size: float
    variance: float
    own_variance: float
    """The part of `variance` that more measurements of the candidate would take away."""
    parent_is_off: bool
    """The parent's last measurement is far from its others: an outlier, or the start of a change."""


@lru_cache(maxsize=4)
def noise_of(repeats: tuple[Repeat, ...]) -> NoiseModel:
    """The account of the noise that fits best. At least one repeat must differ."""
    first, second, lags = np.array([each for each in repeats if each.first != each.second]).T
    changes, levels = np.abs(first / 2 - second / 2), np.abs(first / 4 + second / 4)
    typical, level = median(changes.tolist()) or 1e-300, median(levels.tolist()) or 1.0
    one_sign = bool(np.all(changes < levels)) and len(set(np.sign(first))) == 1
    relative, drift, wild = (column[:, None] for column in _ACCOUNTS.T)
    with np.errstate(over="ignore"):
        spreads = np.sqrt(2 + drift * lags) * np.clip(levels / level, 1 / FAR, FAR) ** relative
        squares = (np.minimum(changes / typical, FAR) / spreads) ** 2
    variance = np.array([[median(row)] for row in squares.tolist()]) / 0.455
    for _ in range(4):
        usual = (1 - wild) * np.exp(-np.minimum(squares / variance, 1000) / 2) / np.sqrt(2 * np.pi * variance)
        wide = OUTLIER_SPREAD**2 * variance
        density = usual + wild / (np.pi * np.sqrt(wide) * (1 + squares / wide))
        variance = np.sum(usual / density * squares, 1, keepdims=True) / np.sum(usual / density, 1)[:, None]
    fits = np.log(density / spreads).sum(1) - _DOUBT - (0 if one_sign else 1e9 * relative[:, 0])
    best = int(np.argmax(np.round(fits, 6)))
    # A few repeats understate the noise more often than not.
    scale = np.sqrt(variance[best, 0] * len(changes) / len(repeats)) * (1 + 0.8 / len(repeats))
    # `changes` and `levels` are halves, so that they cannot overflow.
    return NoiseModel(
        scale=float(scale) * typical * (1 / level if relative[best, 0] else 2),
        relative=bool(relative[best, 0]),
        drift=float(drift[best, 0]),
        outliers=float(wild[best, 0]) / 2,
    )


def since_jump(readings: Sequence[Reading], noise: NoiseModel, parent: int) -> Sequence[Reading]:
    """If the parent's level has jumped, as when a machine gets busy, only what was measured since."""
    own = [reading for reading in readings if reading.id == parent]
    if len(own) < 4:
        return readings
    level = own[-1].value / 2 + own[-2].value / 2
    reach = 4.5 * noise.at(level)
    sides = [(reading.value > level + reach) - (reading.value < level - reach) for reading in own]
    if abs(own[-1].value - own[-2].value) <= reach:
        for place in range(len(own) - 3, 0, -1):
            if sides[place] == sides[place - 1] != 0:
                return [reading for reading in readings if reading.number >= own[place + 1].number]
    return readings


def gap_between(
    readings: Sequence[Reading], links: Mapping[int, Link], noise: NoiseModel, id: int, parent: int
) -> Gap:
    """By least squares over all `readings`: each is its program's level, plus a random walk, plus noise."""
    series: dict[int, list[int]] = defaultdict(list)
    for row, reading in enumerate(readings):
        series[reading.id].append(row)
    origin = median(readings[row].value / 2 for row in series[parent][-5:])
    unit = noise.at(2 * origin)
    values = [max(min((reading.value / 2 - origin) / unit * 2, FAR), -FAR) for reading in readings]
    variances, levels, off = np.empty(len(readings)), {}, False
    for program, places in series.items():
        own = [values[place] for place in places]
        spread = min(max(noise.at(readings[places[-1]].value) / unit, 1e-2), 1e2)
        misses = _misses(own)
        if (scatter := sorted(misses)[len(own) // 2]) > 1.8 * spread:
            spread = 1.4 * scatter  # this program is noisier than the rest
        variances[places] = [spread**2 * min(max(1.0, miss / spread / 2.5) ** 4, FAR) for miss in misses]
        levels[program] = median(own)
        off |= program == parent and misses[-1] > 3.5 * spread

    columns = {program: column for column, program in enumerate(series)}
    times = np.array([readings[-1].number - reading.number for reading in readings])
    design = np.zeros((len(readings), len(columns) + 1))
    design[np.arange(len(readings)), [columns[reading.id] for reading in readings]] = 1
    weighted = np.linalg.solve(noise.drift * np.minimum.outer(times, times) + np.diag(variances), design)

    # A row says what one program gains over another. The last column is the mean effect of small new edits.
    rows, sizes, spreads = (
        np.zeros((len(series), len(columns) + 1)),
        np.zeros(len(series)),
        np.ones(len(series)),
    )
    for row, child in enumerate(series):
        link = links.get(child)
        if link is None or child == id or link.parent not in levels:
            continue
        if link.gain is not None:
            sizes[row], spreads[row] = (
                max(min(link.gain / unit, FAR), -FAR),
                min(link.error / unit, FAR) ** 2 + 0.03,
            )
        if abs(levels[child] - levels[link.parent] - (sizes[row] or _NEAR_MEAN)) < _NEAR:
            rows[row, [columns[child], columns[link.parent], -1]] = 1, -1, -(link.gain is None)
    precision = design.T @ weighted + rows.T @ (rows / spreads[:, None])
    precision[-1, -1] += 1 / _NEAR_MEAN_VARIANCE
    pull = weighted.T @ values + rows.T @ (sizes / spreads)
    pull[-1] += _NEAR_MEAN / _NEAR_MEAN_VARIANCE

    contrast = np.zeros(len(columns) + 1)
    contrast[columns[id]], contrast[columns[parent]] = 1, -1
    solved = np.linalg.solve(precision, contrast)
    own_variance = 1 / float(np.sum(1 / variances[series[id]]))
    return Gap(unit, float(solved @ pull), float(solved @ contrast), own_variance, off)


def _misses(values: Sequence[float]) -> list[float]:
    """How far each is from the median of its five neighbours, which follows a jump and ignores a spike."""
    if len(values) <= 5:
        middle = median(values)
        return [abs(value - middle) for value in values]
    starts = (min(max(place - 2, 0), len(values) - 5) for place in range(len(values)))
    return [abs(value - sorted(values[at : at + 5])[2]) for value, at in zip(values, starts, strict=True)]
