"""The grader shares neither the library's readers nor its guess at an issuer."""

import pytest

from harness.audit.explorer import Space, explore
from harness.policy import Facts
from harness.targets import INPUTS, Capabilities, PolicyTarget
from tests.miniatures import TakesProposals
from tests.support import HEADER, rows, write

ASK = "{role: user, content: Fix it.}"
LOOP = ASK + ", {role: assistant, tool_calls: [{id: c1}]}, {role: tool, tool_call_id: c1, content: ok}"


class Follows(TakesProposals):
    capabilities = Capabilities(evidence="", honours=INPUTS)


def last_failures(tmp_path, *turns, more=""):
    steps = [
        f"      - {{id: s{number}, request: {{api: openai-chat, body: {{messages: [{messages}]}}}}, proposal: {model}, "
        f"expected: {{model: {model}, category: baseline}}, {''.join(rest)}}}\n"
        for number, (messages, model, *rest) in enumerate(turns)
    ]
    path = write(tmp_path, f"{HEADER}scenarios:\n  - id: story\n{more}    steps:\n{''.join(steps)}")
    return list(rows(path, Follows()).values())[-1].failures[:1]


def moves(issuer, model):
    return (f"invariant tool_loop_stays is broken: a tool loop moves from {issuer} to {model}",)


def test_explore_fails_once_the_library_misreads_a_loop(monkeypatch):
    assert explore(PolicyTarget(), 2, Space()).counterexample is None
    monkeypatch.setattr(Facts, "tool_loop", property(lambda facts: False))
    assert explore(PolicyTarget(), 2, Space()).counterexample.failure.invariant == "no_sampling_while_bound"


@pytest.mark.parametrize(("model", "failures"), [("large", ()), ("small", moves("large", "small"))])
def test_a_result_belongs_to_the_model_of_its_thread_and_not_to_the_last(tmp_path, model, failures):
    title = ("{role: user, content: Name this chat.}", "small")
    assert last_failures(tmp_path, (ASK, "large"), title, (LOOP, model)) == failures


@pytest.mark.parametrize(("said", "failures"), [("issued_by: large", moves("large", "small")), ("", ())])
def test_a_step_can_say_which_of_two_answers_was_kept(tmp_path, said, failures):
    assert last_failures(tmp_path, (ASK, "large"), (ASK, "small"), (LOOP, "small", said)) == failures


@pytest.mark.parametrize(("claim", "failures"), [("true", moves("large", "small")), ("false", ())])
def test_turns_without_ids_are_judged_where_the_scenario_claims_to_protect_them(tmp_path, claim, failures):
    turns = ((ASK, "large", "missing_identity: true"), (LOOP, "small", "missing_identity: true"))
    assert last_failures(tmp_path, *turns, more=f"    protects_anonymous: {claim}\n") == failures
