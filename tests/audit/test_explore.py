import pytest

from harness.audit.counterexample import corpus_file
from harness.audit.explorer import Space, explore
from harness.audit.faults import FAULTS
from harness.audit.moves import MOVES
from tests.support import cli, replayed, run, write


@pytest.mark.long
def test_our_policy_has_no_short_counterexample(tmp_path):
    result = cli("explore", "--depth", 3, "--output", tmp_path / "found.yaml")
    assert result.exit_code == 0
    assert result.stdout == f"PASS: tried {2 * (14 + 14**2 + 14**3)} sequences of up to 3 events; no counterexample\n"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("fault", "invariant", "moves"),
    [
        ("never-switches", "clear_advantage_switches", "human-small human-large"),
        ("forgets-tool-result", "no_sampling_while_bound", "result-small"),
        ("forgets-tool-followup", "no_sampling_while_bound", "result-small human-small"),
        ("always-switches", "tool_loop_stays", "human-small call-large"),
        ("never-releases-loop", "clear_advantage_switches", "call-small human-large"),
        ("ignores-response-id", "no_sampling_while_bound", "provider-state-small"),
        ("samples-while-bound", "no_sampling_while_bound", "call-small"),
        ("commits-on-failure", "only_success_changes_owner", "failed-dispatch"),
        ("reroutes-excluded-lock", "failover_is_orderly", "call-small owner-removed"),
        ("keeps-excluded-owner", "model_is_eligible", "human-small owner-removed"),
        ("shares-conversations", "only_success_changes_owner", "human-small other-conversation"),
        ("idle-releases-lock", "tool_loop_stays", "human-small idle-gap call-large"),
    ],
)
def test_the_shortest_counterexample_fails_under_its_fault_and_passes_without(tmp_path, fault, invariant, moves):
    found = explore(FAULTS[fault].build(), 3, Space()).counterexample
    assert (found.failure.invariant, " ".join(move.name for move in found.moves)) == (invariant, moves)
    corpus = write(tmp_path, corpus_file(found))
    assert not replayed(corpus, FAULTS[fault].build()).passed
    assert replayed(corpus).passed


def test_a_fault_of_session_scope_alone_is_found_at_depth_four(tmp_path):
    needed = ("human-small", "idle-gap", "other-conversation", "result-large")
    space = Space(moves=tuple(move for move in MOVES if move.name in needed))
    target = FAULTS["session-drags-other-loop"].build()
    assert explore(target, 3, space).counterexample is None
    found = explore(target, 4, space).counterexample
    assert (found.scenario.config.scope, tuple(move.name for move in found.moves)) == ("session", needed)
    assert replayed(write(tmp_path, corpus_file(found))).passed


def test_the_command_writes_a_file_that_the_gate_takes(tmp_path):
    target, output = ["--target", "python:tests.miniatures:AlwaysSwitches"], tmp_path / "found.yaml"
    result = cli("explore", "--depth", 2, "--output", output, *target)
    assert result.exit_code == 1
    assert result.stdout.startswith("FAIL: invariant tool_loop_stays is broken: a tool loop moves from small to large")
    assert run(output, tmp_path, *target)[0].exit_code == 1
    assert run(output, tmp_path)[0].exit_code == 0
