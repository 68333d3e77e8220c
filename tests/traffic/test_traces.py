"""Prices Callan Fox's traces of Claude Code, against figures from another model of the cache. TRACES names them."""

import gzip
import os
import random
from pathlib import Path

import pytest

from harness.cost.bill import DEFAULT_PRICES, Bill, Place
from harness.cost.sources import Gaps, files_in, read_sessions
from harness.cost.sources.generated import generated_sessions
from tests.cost.runs import cost
from tests.scorecard.card import EXAMPLES, copy


@pytest.fixture(scope="module")
def traces():
    """The 100 without sub-agents."""
    files = files_in([Path(os.environ["TRACES"])])
    return [path for path in files if b'"type":"subagent"' not in gzip.decompress(path.read_bytes())]


def at_random(sessions, backends):
    chance = random.Random(0)
    routed = baseline = 0
    for session in sessions:
        bill = Bill(session, lambda _: DEFAULT_PRICES, DEFAULT_PRICES)
        for number in range(len(session.requests)):
            bill.add(number, Place(str(chance.randrange(backends)), ""), [])
        routed += sum(bill.tally.routed.values())
        baseline += sum(bill.tally.baseline.values())
    return routed / baseline


def test_our_proxy_costs_what_one_backend_does(tmp_path, traces):
    copy(EXAMPLES, tmp_path)
    _, report = cost(tmp_path, *traces, "--target", f"gateway:{tmp_path}/protected.yaml")
    assert (report["sessions"], report["unserved"], report["moves_in_loops"], report["skipped"]) == (100, 0, 0, [])
    assert round(report["baseline"]["total"]) == round(report["routed"]["total"]) == 201_435_674


@pytest.mark.parametrize(("backends", "ratio"), [(2, 1.44), (4, 2.19)])
def test_at_random_real_and_generated_sessions_cost_alike(traces, backends, ratio):
    assert at_random(read_sessions(traces, Gaps()), backends) == pytest.approx(ratio, abs=0.04)
    assert at_random(generated_sessions(300), backends) == pytest.approx(ratio, rel=0.07)
