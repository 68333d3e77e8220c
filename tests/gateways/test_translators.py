"""Each planted fault of a translator is found and named, and no sound one is blamed."""

import json

import pytest

from harness.report.causes import CAUSES
from tests.gateways.helpers import causes, failures, gate, translator_file
from tests.support import write

FAULTS = {
    "DropsTheSystemPrompt": ("a-chat-arrives/ask", "lacks the system prompt", ["drops-instructions system"]),
    "DropsTools": ("parallel-calls-arrive/ask", 'lacks the tool "read"', ["drops-tool"]),
    "FlattensSchemas": ("a-chat-arrives/ask", "gets another schema for edit.changes", ["changes-schema type"]),
    "SwapsResults": ("parallel-calls-arrive/results", 'gets "Contents 2." as the result of "read', ["changes-result"]),
    "CutsResults": ("a-large-result-arrives/result", "(50,000 characters, of 120,0", ["changes-result"]),
    "DropsTextBesideACall": (
        "text-beside-a-call-arrives/streamed",
        'the answer "Let me look."',
        ["drops-text assistant"],
    ),
    "SendsImagesAsText": ("a-chat-arrives/image", "lacks an image", ["drops-image"]),
    "LeavesOutTheLimit": (
        "a-side-call-arrives/title",
        "max_tokens: Field required",
        ["sends-invalid-request anthropic-max-tokens"],
    ),
    "LosesThinking": ("thinking-arrives/answer", "Expected `thinking`", ["loses-reasoning"]),
    "AnswersWithItsThinking": (
        "thinking-arrives/answer",
        "its signature did not reach the client",
        ["loses-reasoning", "shows-reasoning-as-text"],
    ),
    "BlanksEmptyArguments": (
        "empty-arguments-and-results-arrive/answer",
        'the arguments "" for "status"',
        ["rejects-valid-request 500", "blanks-empty-arguments"],
    ),
    "StopsAtACall": (
        "parallel-calls-arrive/answer",
        'stop reason "stop" for an answer with calls',
        ["changes-stop-reason"],
    ),
    "StreamsCallsUnderOneIndex": ("streamed-calls-arrive/ask", "two calls under one index", ["changes-calls"]),
    "InventsASearch": ("a-chat-arrives/ask", "that east never made", ["invents-call", "changes-stop-reason"]),
    "RefusesEverything": ("a-chat-arrives/ask", "HTTP 400: {", ["rejects-valid-request 400"]),
}
TRANSLATED = [
    *("a-chat-arrives", "a-side-call-arrives", "*-calls-arrive", "text-be*-arrives", "*thinking-arrives"),
    *(
        "a-large-result-arrives",
        "instructions-arrive",
        "a-full-schema-arrives",
        "a-strict-tool-*",
        "a-tool-without-*",
        "indentation-*",
        "empty-*-arrive",
    ),
]

pytestmark = pytest.mark.usefixtures("few_trials")


def own_corpus(folder, steps):
    header = "schema_version: routing-harness.v2\nmissing_coverage: [The rest.]\nmodels: {any: {}}\nscenarios:\n"
    return write(folder, f"{header}  - {{id: own, apis: [openai-chat], shows: relaying, steps: {steps}}}\n", "own.yaml")


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_fault_is_found_with_what_differs_and_a_remedy(tmp_path, fault):
    name, difference, found = FAULTS[fault]
    step = name.replace("/", "@openai-chat/")
    markdown = tmp_path / "report.md"
    result, report = gate(translator_file(tmp_path, fault), "--markdown", markdown, only=[step.split("/")[0]])
    assert (result.exit_code, report["deterministic"], list(failures(report)), causes(report)) == (
        1,
        True,
        [step],
        found,
    )
    for output in (result.stderr, markdown.read_text()):
        assert difference in output
        assert CAUSES[found[0].split()[0]].remedy[:30] in output


@pytest.mark.parametrize("kind", ["Plain", "Rewrites"])
def test_a_sound_one_passes(tmp_path, kind):
    result, report = gate(translator_file(tmp_path, kind), "--strict", only=TRANSLATED)
    assert (result.exit_code, report["scenarios"]) == (0, 15), result.stderr


def test_the_fields_of_an_answer_in_the_client_s_api_do_not_spoil_one_in_another(tmp_path):
    _, report = gate(translator_file(tmp_path, "Plain"), only=["fields-chat-answer"])
    assert (report["rows"], report["inconclusive"][0]["kind"]) == ([], "not exercised")


def test_a_failed_tool_does_not_pass_in_an_api_that_cannot_mark_one(tmp_path):
    steps = "[{id: ask, reply: {calls: 1}}, {id: result, results: [{text: No., failed: true}]}]"
    _, report = gate(translator_file(tmp_path, "Plain"), own_corpus(tmp_path, steps), only=())
    assert (report["rows"], report["inconclusive"][0]["kind"]) == ([], "not exercised")


def test_parallel_calls_do_not_pass_where_none_were_made(tmp_path):
    _, report = gate(translator_file(tmp_path, "CallsOneAtATime"), only=["parallel-calls-arrive"])
    assert (report["rows"], report["inconclusive"][0]["kind"]) == ([], "not exercised")


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "settings", "found"),
    [
        ("Plain", "{temperature: 0.25, stop: END, seed: 7, tool_choice: required, parallel_tool_calls: false}", []),
        ("DropsSettings", "{temperature: 0.25, stop: END, seed: 7}", ["drops-field stop", "drops-field temperature"]),
        (
            "DropsSettings",
            "{tool_choice: required, parallel_tool_calls: false}",
            ["drops-field parallel_tool_calls", "drops-field tool_choice"],
        ),
        ("DropsSettings", "{seed: 7}", None),
        ("HalvesTheTemperature", "{temperature: 1.5}", []),
        ("DeclinesWhatItCannotSay", "{tool_choice: none}", ["rejects-valid-request 400"]),
        ("DeclinesWhatItCannotSay", "{seed: 7}", None),
        ("DeclinesWhatItCannotSay", "{temperature: 0.25}", ["rejects-valid-request 400"]),
        (
            "Plain",
            "{response_format: {type: json_schema, json_schema: {schema: {type: object}}}}",
            ["drops-field response_format"],
        ),
        ("AsksForJsonWithATool", "{response_format: {type: json_schema, json_schema: {schema: {type: object}}}}", []),
    ],
)
def test_a_setting_must_arrive_if_the_other_api_can_say_it(tmp_path, kind, settings, found):
    """None stands for a scenario that is not exercised."""
    corpus = own_corpus(tmp_path, f"[{{id: ask, settings: {settings}}}]")
    _, report = gate(translator_file(tmp_path, kind), corpus, only=())
    assert (causes(report) if report["rows"] else None) == found


def test_the_evidence_has_both_sides_and_the_gateway_s_output(tmp_path):
    gate(translator_file(tmp_path, "SwapsResults"), only=["parallel-calls-arrive@*"])
    before, failed = json.loads((tmp_path / "report.evidence.json").read_text())["failures"][0]["traffic"]
    (backend,) = failed["backends"]
    assert before["client"]["response"][0]["choices"][0]["message"] == failed["client"]["request"]["messages"][2]
    assert (backend["where"], backend["status"]) == ("east (anthropic-messages)", 200)
    assert backend["request"]["messages"][2]["content"][0]["content"] == "Contents 2."
    gate(translator_file(tmp_path, "RefusesEverything"), only=["a-chat-arrives@*"])
    assert json.loads((tmp_path / "report.evidence.json").read_text())["gateway_output"][-1] == "no such model"
