"""Failed requests earn no arm a pass."""

from itertools import count

import numpy as np
import pytest
from aiohttp import web
from msgspec import convert

from harness.measure.analysis import analyse
from harness.measure.outcomes import Header, MeteredRequest, Outcome, Outcomes, Play
from harness.measure.plan import Plan
from harness.policy import Usage
from tests.measure.runs import PRICES, arms_of, measure, saying, sessions


def turn(*, solved=True, tokens=100, seconds=1.0, error=""):
    exchange = MeteredRequest(seconds=seconds, model="m", usage=Usage(tokens, 0))
    return {"solved": solved and not error, "error": error, "exchanges": (exchange,)}


def refused(status=429, seconds=0.01):
    return {"solved": False, "error": f"status {status}", "exchanges": (MeteredRequest(seconds=seconds, is_free=True),)}


def report_of(old, new, **accept):
    """Each arm is a list of sessions, and each session a list of turns."""
    arms = {name: {"url": "http://127.0.0.1:1", "model": "m"} for name in ("old", "new")}
    fields = {"schema_version": "routing-harness-measure.v1", "api": "openai-chat", "arms": arms, "prices": PRICES}
    plan = convert(fields | {"accept": accept, "sessions": sessions(len(old), len(old[0]))}, Plan)
    outcomes = Outcomes(None, Header(schema_version="routing-harness-measure-outcomes.v1", plan={}, run=""))
    for arm, played in {"old": old, "new": new}.items():
        for session, turns in zip(plan.sessions, played, strict=True):
            play = Play(arm, session.id, 0)
            outcomes.of(play).extend(
                Outcome(**play._asdict(), turn=number, history=[], **one) for number, one in enumerate(turns)
            )
    return analyse(plan, outcomes)


def test_a_rate_limited_baseline_does_not_pass_a_worse_arm(world):
    old_requests = count()
    new_requests = count()

    def limited(_):
        return web.json_response(saying()) if next(old_requests) % 5 else web.Response(status=429, text="Slow down")

    def worse(_):
        return web.json_response(saying("Lima" if next(new_requests) % 5 else "Quito"))

    result, report = measure(world.folder, arms_of(world, limited, worse), accept={"quality_loss": 0.1})
    assert (result.exit_code, report["verdict"]) == (1, "inconclusive")
    assert "-20.0 points" in report["reason"]
    assert "old lost 8 turns to failed requests. The first: status 429 Slow down" in result.stdout
    assert "concurrency" in result.stdout


@pytest.mark.parametrize("status", [400, 429, 503])
def test_an_error_also_excuses_the_baselines_later_turns(status):
    """They may have needed the answer that was lost."""
    old = [[refused(status), *[turn(solved=False)] * 19]] * 20 + [[turn()] * 20] * 80
    new = [[turn(solved=False)] * 20] * 20 + [[turn()] * 20] * 80
    assert report_of(old, new, quality_loss=0.1).verdict == "inconclusive"


def test_a_loop_without_end_is_the_baselines_own_failure():
    old = [[turn(error="the tool loop went on past 8 requests")]] * 20 + [[turn()]] * 80
    new = [[turn(solved=False)]] * 20 + [[turn()]] * 80
    assert report_of(old, new, quality_loss=0.1).verdict == "pass"


def test_a_few_errors_do_not_take_away_a_pass_that_holds_without_them():
    old = [[refused()]] * 2 + [[turn()]] * 198
    new = [[turn()]] * 198 + [[refused()]] * 2
    assert report_of(old, new, quality_loss=0.1, cost_ratio=1.05, latency_ratio=1.05).verdict == "pass"


def test_errors_do_not_hide_that_an_arm_is_dearer():
    new = [[refused()]] * 60 + [[turn(tokens=115)]] * 340
    report = report_of([[turn()]] * 400, new, quality_loss=0.25, cost_ratio=1.05)
    assert report.verdict == "inconclusive"
    assert "1.15 times" in report.reason


def test_the_baselines_timeouts_do_not_hide_that_an_arm_is_slower():
    old = [[refused(504, seconds=60)]] * 20 + [[turn()]] * 80
    assert report_of(old, [[turn(seconds=2)]] * 100, latency_ratio=1.1).verdict == "inconclusive"


def test_the_baselines_errors_do_not_make_an_equal_arm_fail_on_cost():
    old = [[refused()]] * 40 + [[turn()]] * 160
    assert report_of(old, [[turn()]] * 200, cost_ratio=1.05).verdict == "inconclusive"


def test_the_baselines_errors_do_not_excuse_an_arms_own():
    old = [[refused()]] * 20 + [[turn()]] * 80
    new = [[turn(tokens=10)]] * 80 + [[refused(400)]] * 20
    assert "only a quality_loss can weigh" in report_of(old, new, cost_ratio=1).reason


def test_a_baseline_that_never_answers_passes_no_arm():
    report = report_of([[refused()]] * 40, [[turn(solved=False)], [turn()]] * 20, quality_loss=0.1, latency_ratio=1)
    assert [check.verdict for check in report.comparisons["new"].checks] == ["inconclusive"] * 2


@pytest.mark.long
@pytest.mark.parametrize("error_rate", [0.05, 0.2])
def test_an_arm_just_past_the_threshold_seldom_passes_whatever_the_baseline_loses(error_rate):
    chance = np.random.default_rng(0)

    def played(solves, errs):
        rolls = chance.random((60, 3, 2))
        return [[refused() if lost < errs else turn(solved=bool(roll < solves)) for lost, roll in one] for one in rolls]

    verdicts = [report_of(played(0.9, error_rate), played(0.79, 0), quality_loss=0.1).verdict for _ in range(100)]
    assert verdicts.count("pass") <= 2
