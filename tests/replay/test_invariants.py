"""Each invariant fails a row by name, even where the expectation and the target agree on the unsafe move."""

import pytest
from msgspec.structs import replace

from harness.audit.faults import FAULTS
from harness.replay.failures import Invariant
from harness.targets import Attempt, PolicyTarget, Turn
from tests.support import HEADER, rows, write

ASK = "append_messages: [{role: user, text: Go on.}]"
CALL = "append_messages: [{role: assistant, text: ls, tool_call_id: c1}]"
THOUGHT = (
    "request: {api: anthropic-messages, body: {messages: [{role: user, content: Hi.}, "
    "{role: assistant, content: [{type: thinking, thinking: Hm., signature: s1}, {type: text, text: Yes.}]}, "
    "{role: user, content: More.}]}}"
)
UP = "scores: {small: 0.1, large: 0.9}"


def scenario(tmp_path, *steps):
    start = f"{ASK}, scores: {{small: 0.9, large: 0.1}}, expected: {{model: small, category: baseline}}"
    lines = [f"      - {{id: s{number}, {step}}}\n" for number, step in enumerate((start, *steps))]
    return write(tmp_path, HEADER + "scenarios:\n  - id: story\n    steps:\n" + "".join(lines))


def expects(model, more=""):
    return f"expected: {{model: {model}, category: observe{more}}}"


UNSAFE = [
    ("model_is_eligible", "keeps-excluded-owner", f"{ASK}, scores: {{large: 1}}, {expects('small')}"),
    ("only_success_changes_owner", "commits-on-failure", f"{ASK}, {UP}, dispatch: failed, {expects('large')}"),
    ("unprotected_follows_proposal", "enforces-in-observe", f"{CALL}, {UP}, mode: observe, {expects('small')}"),
    ("no_sampling_while_bound", "samples-while-bound", f"{CALL}, {UP}, {expects('small', ', sampling_allowed: true')}"),
    ("tool_loop_stays", "forgets-open-call", f"{CALL}, {UP}, {expects('large')}"),
    ("provider_state_stays", "ignores-response-id", f"{ASK}, {UP}, previous_response_id: r, {expects('large')}"),
    ("reasoning_stays", "leaks-reasoning", f"{THOUGHT}, {UP}, {expects('large', ', stripped: 0')}"),
    ("constraints_hold", "ignores-safety", f"{ASK}, {UP}, constraints: {{unsafe: [large]}}, {expects('large')}"),
]


def test_the_table_has_every_invariant():
    live = {"accepted", "history_intact", "served", "fails_cleanly"}
    live |= {"limit_is_respected", "error_is_passed_on", "broken_stream_shows", "bad_request_stops"}
    live |= {"no_change_without_reason", "no_needless_failure", "sent_where_it_belongs", "cost_is_bounded"}
    live |= {"request_arrives", "answer_arrives", "stream_flows", "backend_is_freed"}  # In tests/gateways.
    of_settings = {"role_holds", "failover_is_orderly", "compaction_keeps"}  # In test_eligibility_steps.py.
    assert {name for name, _, _ in UNSAFE} == set(Invariant) - live - of_settings


@pytest.mark.parametrize(("invariant", "fault", "step"), UNSAFE, ids=[name for name, _, _ in UNSAFE])
def test_an_unsafe_move_fails_although_it_is_expected(tmp_path, invariant, fault, step):
    corpus = scenario(tmp_path, step)
    assert rows(corpus, FAULTS[fault].build())["s1"].failures[0].startswith(f"invariant {invariant} is broken: ")
    sound = rows(corpus)["s1"].failures
    assert not any("is broken" in failure for failure in sound)
    # Which model a failed dispatch tries is no unsafe thing to expect.
    blames_the_corpus = [failure for failure in sound if failure.startswith("the expectation is unsafe")]
    assert [invariant in failure for failure in blames_the_corpus] == ([] if fault == "commits-on-failure" else [True])


@pytest.mark.parametrize(
    "release", ["mode: observe", "mode: bypass", "missing_identity: true", "advance_seconds: 86401", "agent: helper"]
)
def test_a_loop_that_nothing_protects_may_move(tmp_path, release):
    assert rows(scenario(tmp_path, f"{CALL}, {UP}, {release}, {expects('large')}"))["s1"].failures == ()


def test_a_loop_is_held_to_the_last_second_of_its_record(tmp_path):
    corpus = scenario(tmp_path, f"{CALL}, {UP}, advance_seconds: 86400, {expects('large')}")
    assert "tool_loop_stays is broken" in rows(corpus, FAULTS["forgets-open-call"].build())["s1"].failures[0]


class Lies(PolicyTarget):
    """Takes ownership on a failure, while it claims otherwise."""

    def handle(self, event):
        answer = super().handle(replace(event, dispatch="ok"))
        return replace(answer, owner="small", hard_locked=True, reason="tool_or_protocol_state")


def test_a_target_s_claims_do_not_hide_a_failed_dispatch_that_took_a_loop(tmp_path):
    corpus = scenario(
        tmp_path, f"{ASK}, {UP}, dispatch: failed, {expects('large')}", f"{CALL}, {UP}, {expects('large')}"
    )
    broken = [failure.split()[1] for failure in rows(corpus, Lies())["s2"].failures if "is broken" in failure]
    assert broken == ["tool_loop_stays", "only_success_changes_owner"]


def test_a_failed_settle_may_not_change_the_owner(tmp_path):
    class SettlesAnyway(PolicyTarget):
        def handle(self, event):
            return super().handle(event if isinstance(event, Turn) else replace(event, dispatch="ok"))

    pending = f"{ASK}, {UP}, dispatch: pending, {expects('large')}"
    corpus = scenario(tmp_path, pending, "kind: settle, step: s1, dispatch: failed, expected: {owner: large}")
    assert "only_success_changes_owner is broken" in rows(corpus, SettlesAnyway())["s2"].failures[0]


def test_a_fallback_is_judged_like_the_first_attempt(tmp_path):
    class FallsBack(PolicyTarget):
        def handle(self, event):
            return replace(super().handle(event), other_attempts=(Attempt(model="large"),))

    graded = rows(scenario(tmp_path, f"{CALL}, {UP}, dispatch: failed, {expects('small')}"), FallsBack())
    assert graded["s0"].failures == ()
    assert graded["s1"].failures == ("invariant tool_loop_stays is broken: a tool loop moves from small to large",)


def test_an_expectation_is_not_blamed_for_where_the_target_has_strayed(tmp_path):
    corpus = scenario(tmp_path, f"{CALL}, {UP}, {expects('small')}", f"{CALL}, {UP}, {expects('small')}")
    assert rows(corpus, FAULTS["always-switches"].build())["s2"].failures == ('model is "large", expected "small"',)
