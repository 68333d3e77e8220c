"""Many experiments with a known truth. Each is seeded, so the counts never change."""

import numpy as np
import pytest

from harness.measure.intervals import difference, ratio
from harness.measure.sample_size import likeliest

RUNS = 400


def experiments(draw, sessions):
    chance = np.random.default_rng(sessions)
    return [draw(chance, sessions) for _ in range(RUNS)]


def coverage(intervals, truth):
    return np.mean([one.low <= truth <= one.high for one in intervals])


def solving(arm, baseline, turns, shared=0.0):
    """`shared` is the chance that a turn is as hard for one arm as for the other. Some sessions are longer."""

    def draw(chance, sessions):
        lengths = chance.integers(1, 2 * turns, sessions)
        rolls = chance.random((2, sessions, lengths.max()))
        rolls[0] = np.where(chance.random(rolls[0].shape) < shared, rolls[1], rolls[0])
        solved = (
            (rolls < np.array([arm, baseline])[:, None, None]) & (np.arange(lengths.max()) < lengths[:, None])
        ).sum(2)
        return difference(*(list(zip(one, lengths, strict=True)) for one in solved)).interval()

    return draw, arm - baseline


def losing_whole_sessions(share):
    def draw(chance, sessions):
        return difference([(3 * (roll > share), 3) for roll in chance.random(sessions)], [(3, 3)] * sessions).interval()

    return draw, -share


def costing(factor, spread, noise):
    """Sessions differ in size, with a long tail, and each arm's cost for one varies too."""

    def draw(chance, sessions):
        costs = chance.lognormal(0, spread, sessions) * chance.lognormal(0, noise, (2, sessions)) * [[factor], [1]]
        return ratio(*([(cost, 1) for cost in arm] for arm in costs)).interval()

    return draw, factor


def missing_the_cache(share, factor):
    def draw(chance, sessions):
        costs = np.where(chance.random(sessions) < share, factor, 1)
        return ratio([(cost, 1) for cost in costs], [(1, 1)] * sessions).interval()

    return draw, 1 + share * (factor - 1)


WORLDS = {
    "equal": solving(0.7, 0.7, 3),
    "equal, one turn each": solving(0.5, 0.5, 1),
    "a loss": solving(0.6, 0.8, 3, shared=0.5),
    "nearly all right": solving(0.97, 0.99, 3),
    "nearly all right, one turn each": solving(0.93, 1, 1),
    "a few sessions lost whole": losing_whole_sessions(0.02),
    "many sessions lost whole": losing_whole_sessions(0.2),
    "equal costs": costing(1, 0.7, 0.3),
    "cheaper": costing(0.6, 1, 0.3),
    "a rare miss of the cache": missing_the_cache(0.1, 2),
}


@pytest.mark.long
@pytest.mark.parametrize("sessions", [12, 200])
@pytest.mark.parametrize("world", WORLDS)
def test_the_interval_covers_the_truth(world, sessions):
    """Where the truth is no difference, this is also that equal arms are not called different."""
    draw, truth = WORLDS[world]
    intervals = experiments(draw, sessions)
    assert coverage(intervals, truth) >= 0.93
    if sessions == 200:
        needed = 2 * 1.96 * np.std([one.estimate for one in intervals])
        assert np.mean([one.high - one.low for one in intervals]) <= needed * (
            1.5 if "right" in world or "few" in world else 1.15
        )


def test_a_planted_loss_is_found_and_its_absence_passes():
    lossy, equal = (experiments(solving(arm, 0.85, 3, shared=0.5)[0], 200) for arm in (0.65, 0.85))
    assert np.mean([one.high < -0.1 for one in lossy]) >= 0.95
    assert np.mean([one.low >= -0.1 for one in equal]) >= 0.95


def test_sessions_that_all_agree_still_leave_doubt():
    same = [(3, 3)] * 12
    assert (difference(same, same).interval().low < -0.2, ratio(same, same).interval().high > 1.1) == (True, True)


def test_the_sessions_that_it_asks_for_mostly_settle_it():
    chance = np.random.default_rng(0)
    pilot = difference(*([(solved, 3) for solved in arm] for arm in chance.binomial(3, 0.7, (2, 1000))))
    needed = likeliest(pilot._replace(value=0, pulls=pilot.pulls[:100]), -0.05)
    runs = [chance.binomial(3, 0.7, (2, needed)) for _ in range(RUNS)]
    lows = [difference(*([(solved, 3) for solved in arm] for arm in run)).interval().low for run in runs]
    assert 0.65 <= np.mean(np.array(lows) >= -0.05) <= 0.92
