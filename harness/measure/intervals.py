"""Paired 95% intervals, with the session as the unit.

Every figure is a function of sums over sessions. The jackknife says how far each session pulls it, and Student's t
turns those pulls into an interval. Alone, that is too narrow for a few sessions, and has no width when they all agree.
So two imagined sessions are added, which pull as hard in each direction as a real one might. They leave the estimate
where it is, matter a lot among 12 sessions, and hardly at all among 200. And where a few large sessions make up most
of a sum, they are the sample, so the degrees of freedom go by the effective number of sessions.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special  # scipy.stats takes most of a second to import.

from harness.measure.report import Interval

Fraction = tuple[float, float]
"""One session's numerator and denominator, such as the turns that it solved and those that it had."""

MIN_SESSIONS = 5
"""Fewer sessions say too little of their own spread to settle anything."""
_TAIL = 0.025
_RATIO_PULL = 0.5
"""The pull of an imagined session on a ratio's logarithm. Such a session costs one arm 65% more than its share."""


class Estimate(NamedTuple):
    """A difference or a ratio between two arms. For a ratio, the value and the pulls are logarithms."""

    value: float
    pulls: Sequence[float]
    imagined_pull: float
    is_ratio: bool
    evenness: float = 1
    """The effective number of sessions, as a share of their number."""

    def interval(self) -> Interval:
        half = self.half_width()
        if self.value == -math.inf:  # The arm costs nothing.
            return Interval(0, 0, round(half, 6))
        figures = (self.value, self.value - half, self.value + half)
        return Interval(*map(self._reported, figures))

    def _reported(self, figure: float) -> float:
        """A ratio leaves the scale of logarithms, and a difference of two shares stays between -1 and 1."""
        plain = math.exp(figure) if self.is_ratio else min(max(figure, -1), 1)
        return round(plain, 6) + 0  # Adding 0 turns -0.0 into 0.0.

    def margin(self, threshold: float) -> float:
        """How far it lies on the passing side of a threshold."""
        return math.log(threshold) - self.value if self.is_ratio else self.value - threshold

    def half_width(self, tail: float = _TAIL) -> float:
        pulls = self.padded_pulls()
        standard_error = float(np.std(pulls, ddof=1)) / math.sqrt(len(pulls))
        return self.t(len(self.pulls), tail) * standard_error

    def padded_pulls(self) -> list[float]:
        return [*self.pulls, self.imagined_pull, -self.imagined_pull]

    def t(self, sessions: int, tail: float = _TAIL) -> float:
        return -float(special.stdtrit(self.freedom(sessions), tail))

    def freedom(self, sessions: int) -> float:
        return max(sessions * self.evenness - 1, 1)


def difference(arm: Sequence[Fraction], baseline: Sequence[Fraction], imagined_pull: float = 1) -> Estimate | None:
    """Compares two shares. By default, only the arm solves one imagined session, and only the baseline the other."""
    sizes = [ours + theirs for (_, ours), (_, theirs) in zip(arm, baseline, strict=True)]
    return _jackknifed(_without_each(arm) - _without_each(baseline), sizes, imagined_pull, is_ratio=False)


def ratio(arm: Sequence[Fraction], baseline: Sequence[Fraction]) -> Estimate | None:
    ours = _without_each(arm)
    theirs = _without_each(baseline)
    if ours[0] == 0 and theirs[0] > 0:
        return Estimate(-math.inf, [0] * len(arm), _RATIO_PULL, is_ratio=True)
    sizes = [one + other for (one, _), (other, _) in zip(arm, baseline, strict=True)]
    with np.errstate(all="ignore"):
        return _jackknifed(np.log(ours / theirs), sizes, _RATIO_PULL, is_ratio=True)


def _without_each(fractions: Sequence[Fraction]) -> np.ndarray:
    """The quotient of all the sessions' sums, and then of those without each session in turn."""
    sessions = np.array([(0, 0), *fractions], dtype=float)
    sums = np.array([math.fsum(column) for column in sessions.T]) - sessions
    with np.errstate(all="ignore"):
        return np.where(sums[:, 1] > 0, sums[:, 0] / sums[:, 1], np.nan)


def _jackknifed(values: np.ndarray, sizes: list[float], imagined_pull: float, *, is_ratio: bool) -> Estimate | None:
    whole = float(values[0])
    without = values[1:]
    if len(without) == 1 and math.isfinite(whole):
        return Estimate(whole, [0], imagined_pull, is_ratio)
    if not np.isfinite(values).all():
        return None
    pulls = (len(without) - 1) * (without.mean() - without)
    effective_sessions = math.fsum(sizes) ** 2 / math.fsum(size**2 for size in sizes)  # Kish's formula.
    return Estimate(whole, pulls.tolist(), imagined_pull, is_ratio, effective_sessions / len(sizes))
