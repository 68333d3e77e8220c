"""Each planted fault of a translator is found and named, and no sound one is blamed."""

import json

import pytest

from tests.gateways.helpers import failures, gate, translator_file

FAULTS = {
    "DropsTheSystemPrompt": ("a-chat-arrives/ask", "lacks the system prompt", "pass the system prompt on"),
    "DropsTools": ("parallel-calls-arrive/ask", 'lacks the tool "read"', "pass on every tool"),
    "FlattensSchemas": ("a-chat-arrives/ask", "gets another schema for edit.changes", "pass on every tool"),
    "SwapsResults": ("parallel-calls-arrive/results", 'gets "Contents 2." as the result of "read', "with its own call"),
    "CutsResults": ("a-large-result-arrives/result", "(50,000 characters, of 120,0", "every result whole"),
    "DropsTextBesideACall": (
        "text-beside-a-call-arrives/streamed",
        'lacks the answer "Let me look."',
        "also has calls",
    ),
    "SendsImagesAsText": ("a-chat-arrives/image", "lacks an image", "as an image"),
    "LeavesOutTheLimit": ("a-side-call-arrives/title", "max_tokens: Field required", "its error says how"),
    "LosesThinking": ("thinking-arrives/answer", "Expected `thinking`", "to the client and back"),
    "StopsAtACall": ("parallel-calls-arrive/answer", 'stop reason "stop" for an answer with calls', "agents go by it"),
    "StreamsCallsUnderOneIndex": ("streamed-calls-arrive/ask", 'gets the call "readsearch', "an index of its own"),
    "InventsASearch": ("a-chat-arrives/ask", "that east never made", "add no call"),
    "RefusesEverything": ("a-chat-arrives/ask", "HTTP 400: {", "gave this error by itself"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_found_with_what_differs_and_a_remedy(tmp_path, fault):
    name, difference, remedy = FAULTS[fault]
    step = name.replace("/", "@openai-chat/")
    markdown = tmp_path / "report.md"
    result, report = gate(translator_file(tmp_path, fault), "--markdown", markdown, only=[step.split("/")[0]])
    assert (result.exit_code, report["deterministic"], list(failures(report))) == (1, True, [step])
    for output in (result.stderr, markdown.read_text()):
        assert difference in output
        assert remedy in output.partition("To fix it: ")[2]


@pytest.mark.parametrize("kind", ["Rewrites", "CarriesThinking"])
def test_a_sound_one_passes(tmp_path, kind):
    result, report = gate(translator_file(tmp_path, kind), "--strict", only=["*-arrive@*", "*-arrives@*"])
    assert (result.exit_code, report["scenarios"]) == (0, 8), result.stderr


def test_the_evidence_has_both_sides_and_the_gateway_s_output(tmp_path):
    gate(translator_file(tmp_path, "SwapsResults"), only=["parallel-calls-arrive@*"])
    before, failed = json.loads((tmp_path / "report.evidence.json").read_text())["failures"][0]["traffic"]
    (backend,) = failed["backends"]
    assert before["client"]["response"][0]["choices"][0]["message"] == failed["client"]["request"]["messages"][2]
    assert (backend["where"], backend["status"]) == ("east (anthropic-messages)", 200)
    assert backend["request"]["messages"][2]["content"][0]["content"] == "Contents 2."
    gate(translator_file(tmp_path, "RefusesEverything"), only=["a-chat-arrives@*"])
    assert json.loads((tmp_path / "report.evidence.json").read_text())["gateway_output"][-1] == "no such model"
