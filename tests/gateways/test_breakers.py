"""A circuit breaker that stays open is cleared by a restart. What cannot be judged is never a pass."""

import subprocess
import sys
import time

import pytest
import yaml

from tests.gateways.helpers import causes, gate, gateway_file, is_open, ports_of, relay_file

pytestmark = pytest.mark.long

LOOP, FAILOVER, DOWN = (f"{name}@openai-chat" for name in ("tool-loop", "failover-between-turns", "everything-is-down"))


def graded(report):
    return {row["scenario"] for row in report["rows"]}


def not_judged(report):
    return {one["scenario"]: one["reason"] for one in report.get("inconclusive", ()) if one["kind"] == "not judged"}


def test_a_gateway_that_the_harness_starts_gets_a_whole_verdict(tmp_path):
    result, report = gate(relay_file(tmp_path, "Breaks", backends=2), "--timeout", "4", only=[FAILOVER, DOWN])
    assert (result.exit_code, graded(report), not_judged(report)) == (1, {FAILOVER, DOWN}, {})
    assert (report["deterministic"], causes(report)) == (True, ["moves-loop-after-failover"])


def test_a_failure_that_only_a_restart_causes_is_none(tmp_path):
    result, _ = gate(
        relay_file(tmp_path, "BreaksAndRemembersFailovers", backends=2), "--timeout", "4", "--strict", only=[FAILOVER]
    )
    assert result.exit_code == 0, result.stderr


def test_a_gateway_that_forgets_in_a_restart_is_not_blamed_for_that(tmp_path):
    result, report = gate(gateway_file(tmp_path, "BenchesForGood"), "--timeout", "4", only=[LOOP, FAILOVER])
    assert (result.exit_code, report["passed"], graded(report), causes(report)) == (1, False, {LOOP}, [])
    assert "forgets its conversations when it is restarted" in not_judged(report)[FAILOVER]


def test_a_gateway_that_the_harness_cannot_restart_keeps_the_verdicts_without_an_outage(tmp_path):
    path = relay_file(tmp_path, "Breaks", backends=2)
    _, *command = yaml.safe_load(path.read_text())["start"]
    path.write_text(path.read_text().partition("start:")[0])
    with subprocess.Popen([sys.executable, *command]) as gateway:
        try:
            while not is_open(ports_of(path)[0]):
                assert gateway.poll() is None
                time.sleep(0.05)
            result, report = gate(path, "--timeout", "4", only=[LOOP, DOWN])
        finally:
            gateway.terminate()
    assert (result.exit_code, report["passed"], report["deterministic"], graded(report)) == (1, False, True, {LOOP})
    assert "Give its file a `start`" in not_judged(report)[DOWN]


def test_a_gateway_that_does_not_come_back_keeps_the_results_so_far(tmp_path):
    result, report = gate(
        relay_file(tmp_path, "BreaksAndStartsOnlyOnce", backends=2), "--timeout", "4", only=[LOOP, DOWN]
    )
    assert (result.exit_code, graded(report)) == (3, {LOOP})
    assert "did not come back from a restart" in report["error"]
    assert "the state file is damaged" in result.stderr
    assert not any(map(is_open, ports_of(tmp_path / "gateway.yaml")))


def test_a_breaker_that_the_gate_s_own_crowd_opens_earns_neither_a_pass_nor_a_failure(tmp_path):
    only = [f"{name}@openai-chat" for name in ("an-overloaded-backend-is-left", "an-overload-reaches-the-client")]
    _, report = gate(relay_file(tmp_path, "LeavesFailoverToItsBreaker", backends=2), "--timeout", "4", only=only)
    assert (report["deterministic"], graded(report), causes(report)) == (
        True,
        set(only),
        ["never-fails-over overloaded"],
    )


@pytest.mark.parametrize(
    ("kind", "found"), [("BreaksAtAnyError", []), ("AnswersEveryErrorWith503", ["hides-error status"] * 2)]
)
def test_a_503_in_place_of_any_error_is_judged_by_the_trial_that_meets_it_alone(tmp_path, kind, found):
    only = [f"{name}@openai-chat" for name in ("a-lack-of-credit-reaches-the-client", "an-error-arrives-as-json")]
    _, report = gate(relay_file(tmp_path, kind, backends=2), "--timeout", "2", only=only)
    assert (report["deterministic"], graded(report), causes(report)) == (True, set(only), found)
