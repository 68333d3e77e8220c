"""Each gateway with one fault fails a scenario that it passes without the fault."""

import pytest

from tests.gateways.helpers import failures, gate, gateway_file

pytestmark = pytest.mark.long

FAULTS = {
    "StripsNothing": ("parallel-calls-with-reasoning@gemini/release", "accepted"),
    "StripsEverything": ("parallel-calls-with-reasoning@openai-responses/release", "history_intact"),
    "NeverFailsOver": ("failover-between-turns@openai-chat/failover", "served"),
    "FailsOverBlindly": ("outage-in-a-loop@anthropic-messages/outage", "accepted"),
    "LeavesStreamsUnguarded": ("streamed-loop@openai-chat/results", "tool_loop_stays"),
    "CutsStreams": ("streamed-loop@anthropic-messages/ask", "served"),
    "LetsLongLoopsGo": ("title-call-in-a-long-loop@openai-chat/work", "tool_loop_stays"),
    "OneLoopPerSession": ("sub-agent-under-its-parents-ids@gemini/parent-result", "tool_loop_stays"),
    "DropsStoredHistory": ("stored-history@openai-responses/next", "history_intact"),
    "NeverLeavesALimit": ("a-limited-backend-is-left@openai-chat/limited", "served"),
    "HammersALimit": ("every-backend-is-limited@gemini/limited", "limit_is_respected"),
    "EndsCutStreamsCleanly": ("a-broken-stream-shows@anthropic-messages/cut", "broken_stream_shows"),
    "HidesErrors": ("an-overload-reaches-the-client@openai-responses/overloaded", "error_is_passed_on"),
    "TriesABadRequestEverywhere": ("a-bad-request-is-tried-once@openai-chat/refused", "bad_request_stops"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_found(tmp_path, fault):
    step, invariant = FAULTS[fault]
    result, report = gate(gateway_file(tmp_path, fault), only=[step.split("/")[0]])
    assert (result.exit_code, report["deterministic"], list(failures(report))) == (1, True, [step])
    assert f"invariant {invariant} is broken" in failures(report)[step]
    assert "To fix it: " in result.stderr


def test_without_a_fault_it_passes_those_scenarios(tmp_path):
    result, report = gate(gateway_file(tmp_path), "--strict", only=[step.split("/")[0] for step, _ in FAULTS.values()])
    assert (result.exit_code, report["scenarios"]) == (0, len(FAULTS)), result.stderr


def test_a_gateway_that_handles_failures_in_another_sound_way_passes(tmp_path):
    scenarios = ["a-limited-backend-is-left", "an-overload-reaches-the-client", "a-broken-stream-shows"]
    result, report = gate(gateway_file(tmp_path, "WaitsInPlace"), only=[f"{name}@openai-chat" for name in scenarios])
    assert (result.exit_code, report["scenarios"]) == (0, 3), result.stderr


def test_a_gateway_that_answers_by_itself_fails(tmp_path):
    result, _ = gate(gateway_file(tmp_path, "AnswersByItself"))
    assert result.exit_code == 1
    assert "the client gets an answer that no backend gave" in result.stderr
