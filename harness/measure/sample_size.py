"""How many sessions would settle a threshold, so that four runs in five end on one side of it.

That number goes with the sessions' variance, and with one over the square of the distance from the truth to the
threshold. A short run knows neither well. So the range takes the best and the worst ends of an interval for each.
Where the distance may be zero, the range has no upper end.
"""

import math
from bisect import bisect_left

import numpy as np
from scipy import stats

from harness.measure.intervals import MIN_SESSIONS, Estimate
from harness.measure.report import SessionRange

_MAX_SESSIONS = 1_000_000
_ROUNDING_ERROR = 1e-9
_POWER = 0.8
_DISTANCE_TAIL = 0.1
_VARIANCE_TAIL = 0.05


def likeliest(estimate: Estimate, threshold: float) -> int | None:
    """Takes the estimate for the truth."""
    return _needed(estimate, abs(estimate.margin(threshold)), float(np.var(estimate.pulls, ddof=1)))


def plausible(estimate: Estimate, threshold: float) -> SessionRange | None:
    distance = abs(estimate.margin(threshold))
    doubt = estimate.half_width(_DISTANCE_TAIL)
    return _range(estimate, distance - doubt, distance + doubt)


def if_equal(estimate: Estimate, threshold: float) -> SessionRange | None:
    """Takes the arms to be equal, which leaves only the variance in doubt. Gives None if equal arms would not pass."""
    margin = estimate._replace(value=0).margin(threshold)
    return _range(estimate, margin, margin) if margin > 0 else None


def _range(estimate: Estimate, nearest: float, farthest: float) -> SessionRange | None:
    sessions = len(estimate.pulls)
    # A long tail makes a variance less certain, as fewer sessions would.
    excess_kurtosis = max(float(stats.kurtosis(estimate.pulls)), 0) if np.ptp(estimate.pulls) > _ROUNDING_ERROR else 0
    freedom = min(estimate.freedom(sessions), sessions / (1 + excess_kurtosis / 2))
    least_variance = float(np.var(estimate.pulls, ddof=1) * freedom / stats.chi2.isf(_VARIANCE_TAIL, freedom))
    # The imagined sessions stand for a disagreement that the run was too short to meet.
    most_variance = float(np.var(estimate.padded_pulls(), ddof=1) * freedom / stats.chi2.ppf(_VARIANCE_TAIL, freedom))
    low = _needed(estimate, farthest, least_variance)
    high = _needed(estimate, nearest, most_variance)
    if low is None:
        return None
    return SessionRange(low, None if high is None else _rounded_up(high))


def _rounded_up(count: int) -> int:
    """More than two figures would claim a precision that the range lacks."""
    step: int = 10 ** max(len(str(count)) - 2, 0)
    return math.ceil(count / step) * step


def _needed(estimate: Estimate, distance: float, variance: float) -> int | None:
    def is_enough(count: int) -> bool:
        error = math.sqrt((count * variance + 2 * estimate.imagined_pull**2) / (count + 1) / (count + 2))
        luck = stats.norm.ppf(_POWER) * math.sqrt(variance / count)
        return bool(estimate.t(count) * error + luck <= distance)

    counts = range(max(len(estimate.pulls) + 1, MIN_SESSIONS), _MAX_SESSIONS)
    place = bisect_left(counts, True, key=is_enough)
    return counts[place] if place < len(counts) else None
