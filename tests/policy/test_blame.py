"""Whom an error blames, for how long, and what counts as a refusal of state."""

import json
import time
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses import ResponseError
from ruamel.yaml import YAML

from harness.policy import ErrorRule
from harness.policy.errors import PolicyError
from harness.policy.serving.blame import Diagnosis, diagnose
from harness.policy.wire import read_body
from harness.policy.wire.error_table import TABLE
from harness.policy.wire.reported import error_in, status_of
from tests.policy.wires import ASK, CHAT, HELLO, LOOP, MESSAGES, RESPONSES
from tests.support import code_blocks

PAGE = "docs/reference/blame.md"
NOW = 1_800_000_000  # 2027-01-15 08:00:00 UTC
CAP = "You have reached your specified API usage limits."
THOUGHT = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}]}
UPLOAD = {"role": "user", "content": [{"type": "document", "source": {"type": "file", "file_id": "file_1"}}]}
FIRST = read_body(CHAT, ASK[CHAT])
IN_A_LOOP = read_body(CHAT, {"messages": LOOP})
SIGNED = read_body(MESSAGES, {"messages": [HELLO, THOUGHT, HELLO]})
WITH_A_FILE = read_body(MESSAGES, {"messages": [UPLOAD]})
CHAINED = read_body(RESPONSES, {"input": [HELLO], "previous_response_id": "resp_1"})
IN_A_THREAD = read_body(MESSAGES, {"messages": [HELLO], "thread": {"previous_message_id": "msg_1"}})
COMPACTED = read_body(RESPONSES, {"input": [{"type": "compaction", "encrypted_content": "c2VhbGVk"}, HELLO]})


def error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


def bad_request(message, **fields):
    return {"type": "error", **error(message, type="invalid_request_error", **fields)}


def answered(status, body=b"", headers=None, *, facts=FIRST, rules=(), is_reported=False):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return diagnose(status, headers or {}, data, is_reported=is_reported, facts=facts, rules=rules, now=NOW)


def reported(payload, headers=None, **options):
    found = error_in(payload)
    return answered(status_of(found), found, headers, is_reported=True, **options)


def failed(**fields):
    return {"type": "response.failed", "response": {"status": "failed", "error": fields}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (400, bad_request(CAP), "account"),
        (400, bad_request("You have reached your specified workspace API usage limits."), "account"),
        (400, bad_request("This organization has been disabled."), "account"),
        (400, bad_request("Your credit balance is too low to access the Anthropic API."), "account"),
        (429, error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "account"),
        (400, [error(code=400, status="FAILED_PRECONDITION")], "account"),
        (429, error(code="insufficient_quota"), "account"),
        (429, error(type="usage_limit_reached"), "account"),
        (403, error(code="unsupported_country_region_territory"), "account"),
        (403, error("Project `p` does not have access to model `m`", code="model_not_found"), "account"),
        (403, {"message": "You don't have access to the model with the specified model ID."}, "account"),
        (402, b"", "account"),
        (429, b"", "limited"),
        (429, error("You exceeded your current quota.", status="RESOURCE_EXHAUSTED"), "limited"),
        (400, bad_request("Nothing here serves m.", code="model_not_found"), "down"),
        (404, error("model: claude-1", type="not_found_error"), "down"),
        (404, error("models/gemini-pro is not found for API version v1beta", status="NOT_FOUND"), "down"),
        (404, error(code="DeploymentNotFound"), "down"),
        *[(status, b"<h1>No</h1>", "down") for status in (301, 307, 408, 409, 424, 498, 500, 529, 999)],
        (413, b"", "request"),
        (400, bad_request("prompt is too long: 9 tokens > 8 maximum"), "request"),
        (500, json.dumps(bad_request("prompt is too long: 9 tokens > 8 maximum")), "request"),
        (400, error("The File f is not in an ACTIVE state.", status="FAILED_PRECONDITION"), "request"),
        (400, bad_request("model: Field required"), "unexplained"),
        (400, error(type="server_error"), "unexplained"),
        (403, b"<h1>Request blocked by rule 41</h1>", "unexplained"),
        (403, error(type="permission_error"), "unexplained"),
        *[(status, b"", "unexplained") for status in (400, 403, 404, 418, 422)],
    ],
)
def test_an_answer_is_blamed(status, body, kind):
    assert answered(status, body) == Diagnosis(kind=kind)


def test_headers_can_blame():
    assert answered(400, headers={"X-Should-Retry": "true"}).kind == "down"
    assert answered(400, headers={"x-amzn-errortype": "ServiceQuotaExceededException:http://a/"}).kind == "limited"
    assert reported(error(code="made_up"), {"x-should-retry": "true"}).kind == "unexplained"


@pytest.mark.parametrize(
    ("payload", "status", "kind"),
    [
        ({"type": "response.failed", **bad_request("Selected model is at capacity.")}, 503, "down"),
        (failed(message="Selected model is at capacity."), 503, "down"),
        (failed(code="quota_exceeded"), 429, "limited"),
        (failed(code="server_error"), 500, "down"),
        (failed(code="flex_unavailable"), 503, "down"),
        (failed(code="usage_limit_exceeded"), 429, "account"),
        (failed(code="cyber_policy"), 400, "request"),
        (failed(code="made_up"), 502, "unexplained"),
        (failed(code="made_up", type="server_error"), 500, "unexplained"),
        (failed(code="made_up", type="rate_limit_error"), 429, "limited"),
        (failed(code="made_up", status=503), 503, "down"),
        (failed(message="It broke."), 502, "unexplained"),
        ({"type": "error"}, 502, "unexplained"),
        ({"error": "It broke."}, 502, "unexplained"),
        (error(code=502), 502, "down"),
        (error(type="api_error"), 500, "down"),
        (error(type="overloaded_error"), 529, "down"),
        (bad_request("No."), 400, "unexplained"),
        (bad_request("No.", code="invalid_api_key"), 401, "account"),
        ({"object": "response", "status": "failed", "error": None}, 502, "unexplained"),
        ({"object": "response", "status": "failed", "error": {"code": "bio_policy"}}, 400, "request"),
        ({"choices": [{"delta": {}, "finish_reason": "insufficient_system_resource"}]}, 503, "down"),
        ({"choices": [{"finish_reason": "error", "error": {"code": 429}}]}, 429, "limited"),
    ],
)
def test_an_error_inside_a_200_is_blamed(payload, status, kind):
    assert (status_of(error_in(payload)), reported(payload).kind) == (status, kind)


@pytest.mark.parametrize(
    "payload",
    [
        {"object": "response", "status": "incomplete", "error": None},
        {"choices": [{"finish_reason": "content_filter"}, None]},
        {"choices": 7},
        {"promptFeedback": {"blockReason": "SAFETY"}},
    ],
)
def test_an_answer_that_only_stops_is_no_error(payload):
    assert error_in(payload) is None


def test_every_code_of_the_openai_sdk_is_listed():
    codes = get_args(ResponseError.model_fields["code"].annotation)
    others = {code: kind for code in codes if (kind := reported(failed(code=code)).kind) != "request"}
    assert others == {"server_error": "down", "rate_limit_exceeded": "limited", "vector_store_timeout": "down"}


WRAPPINGS = [
    lambda inner: error("Provider returned error", code=400, metadata={"raw": json.dumps(inner)}),
    lambda inner: error(f"litellm.BadRequestError: AnthropicException - {json.dumps(inner)}. Received Model Group=m"),
    lambda inner: error(f"litellm.BadRequestError: OpenAIException - Error code: 400 - {inner!r}"),
    lambda inner: error(f"VertexAIException BadRequestError - {json.dumps(inner).encode()!r}"),
    lambda inner: error(json.dumps(error(f"400 {json.dumps(inner, indent=2)}"))),
    lambda inner: {"detail": inner},
    lambda inner: f"event: error\ndata: {json.dumps(inner)}\n\n".encode(),
]


@pytest.mark.parametrize("wrap", WRAPPINGS)
def test_a_gateway_s_wrapping_hides_nothing(wrap):
    assert answered(400, wrap(bad_request(CAP))).kind == "account"
    assert answered(400, wrap(error(code="model_not_found"))).kind == "down"
    assert answered(500, wrap(error(code="cyber_policy"))).kind == "request"
    assert answered(429, wrap(error(details=[{"retryDelay": "7s"}]))).wait == 7


@pytest.mark.parametrize("status", [400, 401, 403, 409, 429, 500, 503])
@pytest.mark.parametrize(
    "block",
    [
        error(code="cyber_policy", type="server_error"),
        error("File not found", innererror={"code": "ResponsibleAIPolicyViolation"}),
        error("m requires moderation on OpenAI. Your input was flagged for violence", metadata={"flagged_input": CAP}),
        bad_request("Output blocked by content filtering policy"),
        b'The upstream said {"code": "content_policy_violation"}',
    ],
)
def test_a_safety_block_wins(status, block):
    headers = {"x-should-retry": "true", "retry-after": "9"}
    rules = [ErrorRule(blames="backend", status=status)]
    assert answered(status, block, headers, facts=WITH_A_FILE, rules=rules) == Diagnosis(kind="request")


@pytest.mark.parametrize(
    "quoted", [CAP, "Selected model is at capacity", "API_KEY_INVALID", json.dumps(error(code="insufficient_quota"))]
)
def test_words_quoted_from_the_request_blame_nobody(quoted):
    for body in (
        bad_request(f"Invalid value: '{quoted}'. Try again in 99h."),
        bad_request(f"{quoted}: Extra inputs are not permitted"),
        bad_request("Unknown parameter.", param=quoted),
        {"detail": [{"type": "missing", "msg": "Field required", "input": error(quoted, code=quoted)}]},
    ):
        assert answered(400, body) == Diagnosis(kind="unexplained")


@pytest.mark.parametrize(
    ("status", "body", "refuses"),
    [
        (401, b"", True),
        (401, error(code="model_not_found"), True),
        (400, error(status="INVALID_ARGUMENT", details=[{"reason": "API_KEY_INVALID"}]), True),
        (400, {"code": "Client specified an invalid argument", "error": "Incorrect API key provided: a***b."}, True),
        (403, b"", False),
        (403, error(code="invalid_api_key"), False),
        (400, bad_request(CAP), False),
    ],
)
def test_only_a_bad_key_is_a_refused_key(status, body, refuses):
    assert answered(status, body).refuses_the_key is refuses


def window(name, **fields):
    return {name.format(field.replace("_", "-")): str(value) for field, value in fields.items()}


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, b"", 1.5),
        ({"Retry-After": "2"}, error("Try again in 9s.", resets_in_seconds=9), 2),
        ({"retry-after": "0"}, error(resets_in_seconds=9), 0),
        ({"retry-after": "Fri, 15 Jan 2027 08:01:00 GMT"}, b"", 60),
        ({"retry-after": "soon"}, error("Please try again in 3.1s."), 3.1),
        ({}, error("Please try again in 250ms."), 0.25),
        ({}, error("Please retry in 10h17m5.5s."), 37025.5),
        ({}, error("Please retry after 20 seconds."), 20),
        ({}, b"Try again in 1 hour and 2 minutes", 3720),
        ({}, error("Try again in 2 months."), None),
        ({}, error(f"{CAP} You will regain access on 2027-01-16 at 00:00 UTC."), 16 * 3600),
        ({}, error(details=[{"retryDelay": "34s"}]), 34),
        ({}, error(resets_in_seconds=400_000, resets_at=NOW + 5), 400_000),
        ({}, error(resets_at=NOW + 50), 50),
        ({}, error(resets_at=NOW - 50), None),
        (window("x-ratelimit-{}-tokens", remaining=0, reset="6m0s"), b"", 360),
        (window("x-ratelimit-{}-tokens", remaining=5, reset="6m0s"), b"", None),
        (window("x-ratelimit-{}-tokens", remaining=-1, reset=60), b"", None),
        (window("x-ratelimit-{}-tokens", reset="6m0s"), b"", None),
        (window("x-ratelimit-{}-requests", remaining=0, reset=12), b"", 12),
        (window("x-ratelimit-{}", remaining=0, reset=(NOW + 8) * 1000), b"", 8),
        (window("anthropic-ratelimit-input-tokens-{}", remaining=0, reset="2027-01-15T08:00:30Z"), b"", 30),
        (
            window("anthropic-ratelimit-unified-5h-{}", utilization=1.02, reset=NOW + 70)
            | window("anthropic-ratelimit-unified-7d-{}", utilization=0.99, reset=NOW + 9000),
            b"",
            70,
        ),
        (
            window("x-codex-primary-{}", used_percent=100, reset_at=NOW + 70)
            | window("x-codex-secondary-{}", used_percent=100.0, reset_at=NOW + 9000),
            b"",
            9000,
        ),
        (window("x-codex-primary-{}", used_percent=1, reset_at=NOW + 70), b"", None),
    ],
)
def test_a_wait_is_read(headers, body, wait):
    assert answered(429, body, headers).wait == wait


def test_a_wait_counts_only_where_the_backend_should_be_left_alone():
    asked = {"retry-after": "30"}
    spent = window("x-codex-primary-{}", used_percent=100, reset_at=NOW + 70)
    assert answered(503, headers=asked) == Diagnosis(kind="limited", wait=30)
    assert answered(500, headers=asked) == Diagnosis(kind="down", wait=30)
    assert reported(failed(code="rate_limit_exceeded", message="Please try again in 3.1s.")).wait == 3.1
    assert [answered(status, headers=asked).wait for status in (302, 400, 403, 409, 413)] == [None] * 5
    assert answered(500, error("Try again in 9h."), spent).wait is None
    assert answered(503, headers=spent) == Diagnosis(kind="down")


@pytest.mark.parametrize(
    "value",
    ["nan", "inf", "-5", "1e999", "1e300", "9" * 5000, "1s" * 5000, "", "²", "Fri, 99 Jan 99999999999 08:01:00 GMT"],
    ids=lambda value: value[:9],
)
def test_an_absurd_wait_is_dropped_or_cut(value):
    for headers, body in (
        ({"retry-after": value}, b""),
        (window("x-ratelimit-{}-tokens", remaining=0, reset=value), b""),
        ({}, error(f"Try again in {value}s", retryDelay=value)),
        ({}, error(resets_at=10**400, resets_in_seconds=value)),
    ):
        assert 0 <= (answered(429, body, headers).wait or 0) <= 31 * 86400


@pytest.mark.parametrize(
    "piece",
    [b"[", b'{"error":', b"\xff", b"9", b" ", b"{-", b"Error: ", b"try again in 1", b"invalid ", b"thinking", b"[1,"],
)
def test_a_huge_body_is_read_quickly(piece):
    text = piece * (1_000_000 // len(piece))
    many = {"errors": [{"message": "{" + text[:16_000].decode("latin-1") + "}"}] * 60}
    start = time.process_time()
    for body in (text, error(text.decode("latin-1")), many):
        assert answered(429, body, facts=SIGNED).kind == "limited"
    assert time.process_time() - start < 2


FIELDS = st.sampled_from(["error", "message", "code", "type", "details", "resets_at", "response", "choices", "raw"])
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()

VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner), max_leaves=6)


@given(st.dictionaries(FIELDS, VALUES, max_size=3))
def test_no_shape_raises(payload):
    assert answered(429, payload).kind == "limited"
    assert 400 <= status_of(error_in(payload) or {}) <= 599


@pytest.mark.parametrize(
    ("body", "facts", "refusal"),
    [
        (error("File not found: file_1"), WITH_A_FILE, "state"),
        (error("File not found: file_1"), SIGNED, None),
        (error("File not found: file_1"), CHAINED, None),
        (error(code="previous_response_not_found"), CHAINED, "state"),
        (error(details={"error_code": "thread_not_found"}), IN_A_THREAD, "state"),
        (error("Invalid `signature` in `thinking` block"), SIGNED, "reasoning"),
        (error("Invalid `signature` in `thinking` block"), IN_A_LOOP, None),
        (error(code="invalid_encrypted_content"), COMPACTED, "state"),
        (error("Function call is missing a thought_signature"), IN_A_LOOP, "reasoning"),
        (error("Expected `thinking` or `redacted_thinking`, but found `tool_use`"), IN_A_LOOP, "reasoning"),
        (error("The `reasoning_content` in the thinking mode must be passed back"), IN_A_LOOP, "state"),
        (error("Tool call id was call_9 but must be a-z"), IN_A_LOOP, "state"),
    ],
)
def test_a_refusal_needs_the_state_that_it_names(body, facts, refusal):
    expected = Diagnosis(kind="request", refusal=refusal) if refusal else Diagnosis(kind="down", wait=5)
    assert answered(500, body, {"retry-after": "5"}, facts=facts) == expected
    assert answered(500, body) == Diagnosis(kind="down")


def test_a_backend_s_own_rows_come_first():
    rules = [
        ErrorRule(blames="account", status=400, words="Out Of Coins", wait_seconds=600),
        ErrorRule(blames="limit", code="1302"),
        ErrorRule(blames="backend", code="content_filter"),
        ErrorRule(blames="request", status=502),
        ErrorRule(blames="backend", status=404),
    ]
    spent = error("We are out of coins.")
    assert answered(400, spent, rules=rules) == Diagnosis(kind="account", wait=600)
    assert answered(400, {"odd": "out of coins"}, {"retry-after": "5"}, rules=rules).wait == 5
    assert answered(422, spent, rules=rules).kind == "unexplained"
    assert reported(error(code=1302), rules=rules).kind == "limited"
    assert answered(400, error(code="content_filter"), rules=rules).kind == "down"
    assert answered(502, rules=rules).kind == "request"
    assert reported(error(), rules=rules).kind == "unexplained"
    assert answered(404, error("File not found"), facts=WITH_A_FILE, rules=rules).refusal == "state"


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"words": " "},
        {"status": 200},
        {"status": 600},
        {"status": 400, "wait_seconds": 0},
        {"status": 400, "wait_seconds": 1e12},
        {"status": 400, "wait_seconds": 5, "blames": "request"},
    ],
)
def test_a_senseless_row_is_refused(fields):
    with pytest.raises(PolicyError):
        ErrorRule(**{"blames": "account", **fields})


def line_of(row):
    statuses = row.statuses
    numbers = [f"{statuses[0]} to {statuses[-1]}"] if isinstance(statuses, range) else map(str, statuses)
    signs = [f"`{code}`" for code in row.codes] + [f'"{words}"' for words in row.words]
    signs += ["`x-should-retry: true`"] * row.should_retry
    cells = [row.cause, ", ".join(numbers), ", ".join(signs), str(row.outside or ""), row.source]
    return f"| {' | '.join(cells)} |"


def test_the_page_has_the_code_s_table():
    section = (Path(__file__).parents[2] / PAGE).read_text().split("\n## The table")[1].split("\n## ")[0]
    assert [line for line in section.splitlines() if line.startswith("| ")][1:] == [line_of(row) for row in TABLE]


def test_each_code_is_listed_once():
    codes = [code.lower() for row in TABLE for code in row.codes]
    assert len(codes) == len(set(codes))


def test_the_page_s_examples_hold(capsys):
    exec(example := code_blocks(PAGE, "python")[0], {})
    assert capsys.readouterr().out.strip() == example.rpartition("# ")[2].strip()
    rows = YAML(typ="safe").load(code_blocks(PAGE, "yaml")[0])["backends"]["relay"]["errors"]
    assert msgspec.convert(rows, list[ErrorRule])
