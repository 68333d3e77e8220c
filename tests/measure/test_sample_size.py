"""Seeded pilots of a known truth, held against the number of sessions that really settles it."""

import numpy as np
import pytest

from harness.measure import sample_size
from harness.measure.intervals import difference, ratio
from harness.measure.verdicts import Limit, judge

QUALITY = Limit("quality_loss", "quality", -0.1)
COST = Limit("cost_ratio", "cost", 1.05)


def solving(arm, baseline):
    def draw(chance, sessions):
        return difference(*([(solved, 3) for solved in chance.binomial(3, one, sessions)] for one in (arm, baseline)))

    return draw


def costing(factor):
    def draw(chance, sessions):
        costs = chance.lognormal(0, 0.7, sessions) * chance.lognormal(0, 0.3, (2, sessions)) * [[factor], [1]]
        return ratio(*([(cost, 1) for cost in arm] for arm in costs))

    return draw


WORLDS = {
    "equal": (solving(0.7, 0.7), QUALITY, 112),
    "nearly all right": (solving(0.98, 0.98), QUALITY, 38),
    "a small loss": (solving(0.75, 0.8), QUALITY, 370),
    "a large loss": (solving(0.6, 0.8), QUALITY, 108),
    "equal costs": (costing(1), COST, 1000),
    "cheaper": (costing(0.9), COST, 104),
    "dearer": (costing(1.25), COST, 82),
}
"""Each has the number of sessions that settles four runs in five, which the first test confirms."""


@pytest.mark.parametrize("world", WORLDS)
def test_the_true_number_settles_four_runs_in_five(world):
    draw, limit, truth = WORLDS[world]
    chance = np.random.default_rng(0)
    intervals = [draw(chance, truth).interval() for _ in range(400)]
    assert 0.74 <= np.mean([not one.low < limit.threshold < one.high for one in intervals]) <= 0.86


@pytest.mark.long
@pytest.mark.parametrize("sessions", [6, 30])
@pytest.mark.parametrize("world", WORLDS)
def test_the_range_covers_the_true_number(world, sessions):
    draw, limit, truth = WORLDS[world]
    chance = np.random.default_rng(sessions)
    pilots = [draw(chance, sessions) for _ in range(100)]
    unsettled = [pilot for pilot in pilots if pilot.interval().low < limit.threshold < pilot.interval().high]
    assert share_covering([sample_size.plausible(pilot, limit.threshold) for pilot in unsettled], truth) >= 0.9


@pytest.mark.parametrize("world", ["equal", "nearly all right", "equal costs"])
def test_the_range_for_equal_arms_covers_it_too_and_is_bounded(world):
    draw, limit, truth = WORLDS[world]
    chance = np.random.default_rng(1)
    ranges = [sample_size.if_equal(draw(chance, 30), limit.threshold) for _ in range(100)]
    assert share_covering(ranges, truth) >= 0.75
    assert np.median([one.high / one.low for one in ranges]) < 10


def share_covering(ranges, truth):
    return np.mean([one.low <= truth <= (one.high or truth) for one in ranges])


@pytest.mark.parametrize("sessions", [1, 4])
def test_too_few_sessions_give_no_number(sessions):
    pilot = solving(0.7, 0.7)(np.random.default_rng(0), sessions)
    check = judge(QUALITY, pilot, pilot)
    assert (check.sessions_needed, check.sessions_range) == (None, None)


def test_no_range_assumes_equal_arms_where_they_would_not_pass():
    assert sample_size.if_equal(costing(0.8)(np.random.default_rng(0), 30), 0.8) is None
