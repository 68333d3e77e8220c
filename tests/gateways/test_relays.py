"""Each planted fault of a relay is named by its cause, and by no other. No sound relay is blamed."""

import json

import pytest

from tests.gateways.helpers import causes, gate, relay_file
from tests.support import write

CHAT, MESSAGES = "openai-chat", "anthropic-messages"
QUOTAS = [
    f"drops-answer-header x-ratelimit-{one}-{unit}" for one in ("limit", "remaining") for unit in ("requests", "tokens")
]
FAULTS = [
    ("DropsStrict", "a-strict-tool-arrives", CHAT, ["drops-tool strict"]),
    ("DropsDeveloperMessages", "instructions-arrive", CHAT, ["drops-instructions developer"]),
    ("DemotesTheSystemPrompt", "a-chat-arrives", CHAT, ["drops-instructions system"]),
    ("StripsSchemas", "a-full-schema-arrives", "gemini", ["changes-schema $ref", "changes-schema minimum"]),
    ("StripsTitlesEverywhere", "a-full-schema-arrives", CHAT, ["changes-schema properties", "changes-schema title"]),
    ("DropsFailureMarks", "a-failed-tool-arrives", MESSAGES, ["changes-result failed"]),
    ("DropsAnswerHeaders", "quota-headers-arrive", CHAT, QUOTAS),
    ("DropsAnswerHeaders", "retry-headers-arrive", MESSAGES, ["drops-answer-header x-should-retry"]),
    ("DropsAnswerHeaders", "every-backend-is-limited", CHAT, ["drops-retry-after"]),
    ("DropsCachedTokens", "usage-arrives", CHAT, ["drops-usage cached"]),
    ("DropsUsageInStreams", "usage-arrives", CHAT, ["drops-usage all"]),
    ("DropsErrorCodes", "a-lack-of-credit-reaches-the-client", CHAT, ["drops-error-code code"]),
    ("Buffers", "a-stream-flows", MESSAGES, ["buffers-stream"]),
    ("Buffers", "a-client-that-leaves-frees-its-backend", CHAT, ["buffers-stream"]),
    ("ReadsToTheEnd", "a-client-that-leaves-frees-its-backend", "openai-responses", ["keeps-backend-busy"]),
    ("NoticesLeavingLate", "a-backend-that-hangs-is-freed", CHAT, ["keeps-backend-busy"]),
    ("DecodesEachChunk", "text-beyond-ascii-arrives", MESSAGES, ["changes-text"]),
    ("DecodesEachChunkOfARequest", "text-beyond-ascii-arrives", CHAT, ["drops-text user"]),
    ("SplitsAtLineSeparators", "text-beyond-ascii-arrives", CHAT, ["changes-text"]),
    ("CompletesStreams", "an-unfinished-stream-shows", CHAT, ["hides-broken-stream"]),
    ("RenamesToolsOneWay", "parallel-calls-arrive", CHAT, ["changes-calls"]),
    ("DropsEventNames", "a-chat-arrives", MESSAGES, ["breaks-answer"]),
    ("StripsEachPiece", "indentation-arrives", CHAT, ["changes-text"]),
    ("FlattensMessages", "indentation-arrives", MESSAGES, ["drops-text whitespace"]),
    ("SortsByRole", "a-chat-arrives", CHAT, ["reorders-history"]),
    ("DropsZeros", "fields-chat-settings", CHAT, ["drops-field temperature"]),
    ("RequiresEveryField", "a-chat-arrives", MESSAGES, ["changes-schema required"]),
    ("DropsTheAnswersId", "fields-chat-answer", CHAT, ["drops-answer-field id"]),
    ("HidesTheLimit", "a-stop-at-the-limit-arrives", CHAT, ["changes-stop-reason"]),
    ("ShortensTheWait", "every-backend-is-limited", CHAT, ["drops-retry-after"]),
]

UNLISTED = """\
schema_version: routing-harness.v2
missing_coverage: [Everything else.]
models: {any: {}}
scenarios:
  - id: own
    apis: [anthropic-messages]
    shows: relaying
    steps:
      - {id: setting, says: Hello., settings: {temperature: 0.5, mood: {schema: 3}}, headers: {anthropic-beta: new}}
      - {id: mark, settings: {tools: [{}, {}, {cache_control: {type: ephemeral}}]}}
      - id: entry
        messages: [{role: user, content: [{type: text, text: Notes., cache_control: {type: ephemeral}}]}]
        reply: {fields: {novelty: high, stop_reason: refusal}}
"""


def case_of(kind, scenario, *more):
    waits = scenario.endswith(("-flows", "-frees-its-backend", "-is-freed", "-is-limited"))
    return pytest.param(kind, scenario, *more, id=f"{kind}-{scenario}", marks=[pytest.mark.long] if waits else [])


@pytest.mark.parametrize(("kind", "scenario", "api", "found"), [case_of(*fault) for fault in FAULTS])
@pytest.mark.usefixtures("few_trials")
def test_the_fault_is_named(tmp_path, kind, scenario, api, found):
    result, report = gate(relay_file(tmp_path, kind), "--timeout", "6", only=[f"{scenario}@{api}"])
    assert (result.exit_code, report["deterministic"], causes(report)) == (1, True, found), result.stderr


@pytest.mark.parametrize(
    ("kind", "found"),
    [
        ("Relay", []),
        (
            "KnowsOnlySomeFields",
            [
                "drops-field messages.content.cache_control",
                "drops-field mood",
                "drops-field tools.cache_control",
                "drops-answer-field novelty",
            ],
        ),
        ("MovesCacheMarks", ["drops-field tools.cache_control"]),
        ("DropsFeatureHeaders", ["drops-header anthropic-beta"]),
    ],
)
@pytest.mark.usefixtures("few_trials")
def test_a_field_that_nobody_listed_is_held_against_what_arrived(tmp_path, kind, found):
    result, report = gate(relay_file(tmp_path, kind), write(tmp_path, UNLISTED, "own.yaml"), "--strict", only=())
    assert (result.exit_code, causes(report)) == (int(bool(found)), found)


@pytest.mark.long
@pytest.mark.usefixtures("few_trials")
def test_a_plain_tcp_relay_passes_all_that_one_backend_can_show(tmp_path):
    result, report = gate(relay_file(tmp_path, "Tcp"), only=["*-arrive*@gemini", "a-*@gemini", "an-*@gemini"])
    assert result.exit_code == 0, result.stderr
    assert {"an-unfinished-stream-shows@gemini", "a-backend-that-hangs-is-freed@gemini"} <= {
        row["scenario"] for row in report["rows"]
    }


@pytest.mark.usefixtures("few_trials")
def test_a_relay_that_rewrites_harmlessly_passes(tmp_path):
    only = [f"{glob}@{CHAT}" for glob in ("*-arrive", "*-arrives", "a-stream-flows", "*-shows", "*-frees-*")]
    result, _ = gate(relay_file(tmp_path, "Rewrites"), "--strict", only=only)
    assert result.exit_code == 0, result.stderr


@pytest.mark.usefixtures("few_trials")
def test_a_relay_may_rename_tools(tmp_path):
    result, _ = gate(relay_file(tmp_path, "RenamesTools"), "--strict", only=["parallel-calls-arrive"])
    assert result.exit_code == 0, result.stderr


@pytest.mark.usefixtures("few_trials")
def test_a_relay_may_close_all_its_idle_connections(tmp_path):
    result, _ = gate(relay_file(tmp_path, "ClosesIdleConnections"), "--strict", only=[f"a-chat-arrives@{CHAT}"])
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(("dialect", "is_blamed"), [("deepseek", False), ("openai", True)])
@pytest.mark.usefixtures("few_trials")
def test_a_relay_may_rely_on_how_its_provider_ends_a_stream(tmp_path, dialect, is_blamed):
    path = relay_file(tmp_path, "KnowsOnlyDeepSeek")
    path.write_text(path.read_text().replace("east: {", f"east: {{dialect: {dialect}, "))
    result, report = gate(path, "--strict", only=[f"usage-arrives@{CHAT}"])
    assert (result.exit_code, bool(causes(report))) == (int(is_blamed), is_blamed), result.stderr


def test_a_backup_must_take_over_from_an_overloaded_backend_too(tmp_path):
    _, report = gate(relay_file(tmp_path, "KeepsABackup", backends=2), only=[f"an-overloaded-backend-is-left@{CHAT}"])
    assert causes(report) == ["never-fails-over overloaded"]


@pytest.mark.usefixtures("few_trials")
def test_no_part_of_a_long_key_is_shown(tmp_path):
    key = "sk-proj-" + "madeup" * 20
    only = [f"{name}@{CHAT}" for name in ("a-bad-request-is-tried-once", "an-error-arrives-as-json")]
    path, options = relay_file(tmp_path, "EchoesTheKey"), ("--markdown", tmp_path / "report.md")
    result, _ = gate(path, *options, only=only, env={"ROUTING_HARNESS_KEY": key})
    outputs = result.stderr + "".join(path.read_text() for path in tmp_path.glob("report.*"))
    assert ("Bearer [key]" in outputs, "madeup" in outputs) == (True, False)


@pytest.mark.usefixtures("few_trials")
def test_a_relay_may_notice_only_at_its_next_write_that_the_client_has_left(tmp_path):
    result, _ = gate(relay_file(tmp_path, "NoticesLeavingLate"), "--strict", only=["*-frees-its-backend"])
    assert result.exit_code == 0, result.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "found"),
    [
        ("Relay", ["never-fails-over no_credit"]),
        ("FailsOver", []),
        ("TriesEveryErrorElsewhere", ["retries-blocked-prompt"]),
    ],
)
def test_an_account_is_left_and_a_blocked_prompt_is_not(tmp_path, kind, found):
    only = [f"an-account-without-credit-is-left@{CHAT}", f"a-blocked-prompt-is-tried-once@{CHAT}"]
    assert causes(gate(relay_file(tmp_path, kind, backends=2), only=only)[1]) == found


@pytest.mark.parametrize(("kind", "reasons"), [("Relay", []), ("NeverAsksForReasoning", ["no backend reasoned"])])
@pytest.mark.usefixtures("few_trials")
def test_reasoning_passes_only_where_a_backend_reasoned_whatever_its_dialect(tmp_path, kind, reasons):
    _, report = gate(relay_file(tmp_path, kind), only=[f"thinking-arrives@{CHAT}"])
    assert [one["reason"].partition(":")[0] for one in report.get("inconclusive", ())] == reasons
    assert report["passed"] == (not reasons)


@pytest.mark.long
@pytest.mark.usefixtures("few_trials")
def test_the_evidence_has_the_header_that_is_missing_and_no_key(tmp_path):
    gate(
        relay_file(tmp_path, "DropsAnswerHeaders"),
        only=[f"every-backend-is-limited@{CHAT}"],
        env={"ROUTING_HARNESS_KEY": "sk-secret"},
    )
    text = (tmp_path / "report.evidence.json").read_text()
    (story,) = json.loads(text)["failures"]
    traffic = story["traffic"][-1]
    assert (traffic["backends"][0]["response_headers"], traffic["client"]["response_headers"]) == (
        {"retry-after": "2"},
        {},
    )
    assert "lacks only that header" in story["failures"][0]
    assert "authorization" not in text
