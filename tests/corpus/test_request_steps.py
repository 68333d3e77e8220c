"""Mistakes in request and settle steps are refused at load, each at its own position."""

import pytest

from tests.corpus.documents import NATIVE, changed
from tests.support import run, write

MESSAGES = "    append_messages:\n    - {role: user, text: Hello}\n"
REQUEST = "    request:\n      api: openai-chat\n      body:\n        messages:\n        - {role: user, content: Hi}\n"
WIRE = changed(NATIVE, MESSAGES, REQUEST)
WITH_HEADERS = changed(WIRE, "      body:", "      headers: {x-session-id: s}\n+")
PENDING = changed(NATIVE, "id: first", "+\n    dispatch: pending")
SETTLE_ONCE = "(give an earlier turn dispatch: pending, and settle it once)"


def settle(step="first", name="end", owner="small"):
    return f"  - id: {name}\n    kind: settle\n    step: {step}\n    expected: {{owner: {owner}}}\n"


@pytest.mark.parametrize(
    "text",
    [WIRE, WITH_HEADERS, PENDING, PENDING + settle(), changed(WIRE, "body:", "+\n        any_field: [1, null]")],
    ids=["request", "headers", "never-settled", "settled", "free-body"],
)
def test_what_the_other_tests_spoil_is_valid(problems, text):
    assert problems(text) == []


@pytest.mark.parametrize(
    ("api", "body", "position", "problem"),
    [
        ("openai-chat", "{messages: Hi}", "10:24", "messages must be a list"),
        ("openai-chat", "{messages: [{role: user}, 7]}", "10:39", "messages[1] must be an object"),
        (
            "openai-chat",
            "{messages: [{role: assistant, tool_calls: [{id: 7}]}]}",
            "10:61",
            "messages[0].tool_calls[0].id must be a string",
        ),
        ("openai-responses", "{input: 7}", "10:21", "input must be a string or a list"),
        (
            "openai-responses",
            "{input: [{type: function_call, call_id: 7}]}",
            "10:53",
            "input[0].call_id must be a string",
        ),
        (
            "anthropic-messages",
            "{messages: [{role: user, content: [Hi]}]}",
            "10:48",
            "messages[0].content[0] must be an object",
        ),
    ],
)
def test_a_malformed_body_is_placed_at_the_bad_value(problems, api, body, position, problem):
    text = changed(NATIVE, MESSAGES, f"    request:\n      api: {api}\n      body: {body}\n")
    assert problems(text) == [f"{position}: malformed {api} body: $.{problem}"]


def test_a_malformed_body_ends_the_run_with_exit_2(tmp_path):
    path = write(tmp_path, changed(WIRE, "content: Hi", "content: 7"))
    result, report = run(path, tmp_path)
    assert (result.exit_code, report) == (2, None)
    assert f"{path}:12:33: malformed openai-chat body: $.messages[0].content must be" in result.stderr


def test_both_request_and_messages(problems):
    assert problems(changed(NATIVE, MESSAGES, MESSAGES + REQUEST)) == [
        "10:5: a turn has append_messages or a request, not both"
    ]


def test_neither_request_nor_messages(problems):
    assert problems(changed(NATIVE, MESSAGES, "")) == [
        '7:5: missing field "append_messages" (or give one whole request)'
    ]


@pytest.mark.parametrize("field", ["session", "conversation", "agent"])
def test_headers_beside_an_id(problems, field):
    assert problems(changed(WITH_HEADERS, "id: first", f"+\n    {field}: other")) == [
        "11:7: headers replace the step's session, conversation and agent (give the ids in one place)"
    ]


def test_settling_an_unknown_step(problems):
    assert problems(PENDING + settle("frist")) == ['15:11: no earlier turn "frist" is pending (did you mean "first"?)']


def test_settling_a_step_that_is_not_pending(problems):
    assert problems(NATIVE + settle()) == [f'14:11: no earlier turn "first" is pending {SETTLE_ONCE}']


def test_settling_twice(problems):
    assert problems(PENDING + settle() + settle(name="again")) == [
        f'19:11: no earlier turn "first" is pending {SETTLE_ONCE}'
    ]


def test_settling_a_later_step(problems):
    assert problems(changed(PENDING, "  - id: first", settle() + "+")) == [
        f'9:11: no earlier turn "first" is pending {SETTLE_ONCE}'
    ]


def test_settling_another_scenario_s_step(problems):
    assert problems(PENDING + "- id: other\n  steps:\n" + settle()) == [
        f'17:11: no earlier turn "first" is pending {SETTLE_ONCE}'
    ]


def test_an_undeclared_owner(problems):
    assert problems(PENDING + settle(owner="smal")) == [
        '16:23: the model "smal" is not declared (did you mean "small"?)'
    ]
