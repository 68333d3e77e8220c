"""A gate is worth something only if wrong routers fail it, and for the right reason."""

import os
import subprocess
import sys

import pytest

from harness.corpus.load import load_corpus
from harness.replay.loop import replay
from harness.replay.second import other_hash_seed
from harness.replay.twice import run_twice
from harness.support.files import shipped
from harness.targets import PolicyTarget, TargetError
from harness.targets.schemes import TargetName
from tests import miniatures
from tests.miniatures import Crashes
from tests.support import TOOL_LOOP, replayed, write


def gate(path, miniature):
    return run_twice(load_corpus(path), TargetName.parse(f"python:tests.miniatures:{miniature}"), timeout=60).report


def first_failures(report):
    return {row.step: row.failures[0] for row in report.rows if row.failures}


def test_never_switching_misses_the_release(tmp_path):
    report = gate(write(tmp_path, TOOL_LOOP), "NeverSwitches")
    assert (report.passed, report.deterministic) == (False, True)
    assert first_failures(report) == {"release": 'model is "small", expected "large"'}
    assert report.metrics["missed_scripted_opportunity"].rate == 1
    assert report.metrics["blocked_switch_violation"].rate == 0


def test_always_switching_breaks_the_loop(tmp_path):
    report = gate(write(tmp_path, TOOL_LOOP), "AlwaysSwitches")
    assert (report.passed, report.deterministic) == (False, True)
    assert first_failures(report) == {"result": 'model is "large", expected "small"'}
    assert report.metrics["blocked_switch_violation"].rate == 1
    assert report.metrics["missed_scripted_opportunity"].rate == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("miniature", "metric"),
    [("NeverSwitches", "missed_scripted_opportunity"), ("AlwaysSwitches", "blocked_switch_violation")],
)
def test_the_shipped_corpus_catches_both(miniature, metric):
    report = replayed(shipped("corpus"), getattr(miniatures, miniature)())
    assert not report.passed
    assert report.metrics[metric].rate > 0.5


def test_depending_on_set_order_fails_at_the_first_row_that_differs(tmp_path):
    report = gate(write(tmp_path, TOOL_LOOP), "DependsOnSetOrder")
    assert (report.passed, report.deterministic) == (False, False)
    ((step, failure),) = first_failures(report).items()
    assert step == "result"
    assert failure.startswith('the two replays first differ here: rule is "rule-')


def test_set_order_inside_our_own_policy_is_caught_too(tmp_path, monkeypatch):
    seed_fault = """
import harness.policy.rules.wording as wording
wording._tie = lambda case: " ".join({f"word-{number}" for number in range(64)})
"""
    write(tmp_path, seed_fault, "sitecustomize.py")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), str(shipped("corpus").parent)]))
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    command = [sys.executable, "-m", "harness", "run", write(tmp_path, TOOL_LOOP)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'loop/result: the two replays first differ here: explanation is "word-' in done.stderr


def test_a_second_replay_that_dies_is_no_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    report, error, *_ = run_twice(load_corpus(write(tmp_path, TOOL_LOOP)), TargetName("policy"), timeout=60)
    assert (report.passed, report.deterministic) == (False, False)
    assert str(error).startswith("the second replay ended with status")


@pytest.mark.parametrize("seed", ["1", "01", "2", "0"])
def test_the_second_replay_never_has_the_first_one_s_seed(seed, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", seed)
    assert int(other_hash_seed()) != int(seed)


def test_what_a_target_prints_is_not_taken_for_a_row(tmp_path):
    assert gate(write(tmp_path, TOOL_LOOP), "Chatters").passed


def test_a_crash_names_its_step(tmp_path):
    with pytest.raises(TargetError, match="at loop/result: RuntimeError: lost the"):
        list(replay(next(load_corpus(write(tmp_path, TOOL_LOOP)).scenarios()), Crashes()))


def test_only_inputs_reach_the_target(tmp_path):
    def exchange(text):
        (scenario,) = load_corpus(write(tmp_path, text)).scenarios()
        return [(played.event, played.answer) for played in replay(scenario, PolicyTarget())]

    rewritten = (
        TOOL_LOOP.replace("{model: small, category: blocked, hard_locked: true}", "{model: large, category: hold}")
        .replace("{model: large, category: opportunity}", "{rejected: true, category: boundary}")
        .replace("[tool-result]", "[bypass]")
        .replace("id: release", "id: renamed")
    )
    assert rewritten != TOOL_LOOP
    assert exchange(rewritten) == exchange(TOOL_LOOP)
