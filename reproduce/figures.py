"""Means with their standard errors, and what they say about a claim."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]


class Figure(NamedTuple):
    mean: float
    se: float
    n: int  # the observations behind it

    def times(self, factor: float) -> "Figure":
        return Figure(self.mean * factor, self.se * abs(factor), self.n)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        half = self.se * float(stats.t.ppf((1 + level) / 2, self.n - 1))
        return self.mean - half, self.mean + half

    def text(self, digits: int = 3, sign: str = "") -> str:
        return f"{self.mean:{sign}.{digits}f} ± {self.se:.{digits}f}"


class Spread(Figure):
    """A standard deviation, whose interval reaches much further up than down."""

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        squares = stats.chi2.ppf([(1 + level) / 2, (1 - level) / 2], self.n - 1)
        low, high = self.mean * np.sqrt((self.n - 1) / squares)
        return float(low), float(high)


def spread_of(observations: Sequence[float]) -> Spread:
    deviation, n = float(np.std(observations, ddof=1)), len(observations)
    return Spread(deviation, deviation / (2 * (n - 1)) ** 0.5, n)


def mean_of(observations: ArrayLike) -> Figure:
    """Leaves out those that are not known."""
    known = np.asarray(observations, float)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        raise ValueError(f"a standard error needs two observations, and there are {len(known)}")
    return Figure(float(known.mean()), float(known.std(ddof=1) / len(known) ** 0.5), len(known))


def jackknife(figures: Callable[[Floats], list[float]], observations: ArrayLike) -> list[Figure]:
    """Figures of the columns' sums, with standard errors from leaving out each row in turn."""
    rows = np.asarray(observations, float)
    sums, n = rows.sum(axis=0), len(rows)
    errors = np.std([figures(sums - row) for row in rows], axis=0) * (n - 1) ** 0.5
    found = zip(figures(sums), errors, strict=True)
    return [Figure(float(value), float(error), n) for value, error in found]


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "**not reproduced**"
    UNDECIDED = "undecided at this scale"
    NOT_RUN = "not run"


def is_gain(gain: Figure, published: float | None = None) -> Verdict:
    """Judges that a gain is above zero. Ruling out the published one refutes it too."""
    low, high = gain.interval()
    if low > 0:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if high < max(published or 0, 0) else Verdict.UNDECIDED


def is_within(figure: Figure, least: float = -np.inf, most: float = np.inf) -> Verdict:
    low, high = figure.interval()
    if least <= low and high <= most:
        return Verdict.REPRODUCED
    return Verdict.NOT_REPRODUCED if high < least or low > most else Verdict.UNDECIDED


def agreed(verdicts: Iterable[Verdict]) -> Verdict:
    """The verdict of those that decide, unless they disagree."""
    decided = set(verdicts) - {Verdict.UNDECIDED}
    return decided.pop() if len(decided) == 1 else Verdict.UNDECIDED
