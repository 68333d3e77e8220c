"""Each kind of state that a provider holds is followed from the response that issued it."""

import json

import pytest

from harness.captures.privacy import Placeholders
from harness.policy import read_body
from tests.captures.traffic import Follower, failing, imported

TOKEN = "PRIVATE+state/0123456789=="
HELLO, GO_ON = {"role": "user", "content": "Hello"}, {"role": "user", "content": "Go on"}
TEXT = {"type": "text", "text": "Hi"}
ASKED = {"role": "user", "parts": [{"text": "Hello"}]}
SAID = {"role": "model", "parts": [{"text": "Hi"}]}
COMPACTION = {"type": "compaction", "encrypted_content": TOKEN}
COMPACTED = {"role": "assistant", "content": "Hi", "provider_specific_fields": {"compaction_blocks": [COMPACTION]}}
MADE_FILE = [
    {"type": "server_tool_use", "id": "srvtoolu_PRIVATE01", "name": "code_execution", "input": {}},
    {
        "type": "code_execution_tool_result",
        "tool_use_id": "srvtoolu_PRIVATE01",
        "content": {"type": "code_execution_result", "content": [{"type": "code_execution_output", "file_id": TOKEN}]},
    },
    TEXT,
]
ANSWER = {"type": "message", "id": "msg_PRIVATE01", "role": "assistant", "content": "Hi"}
PAUSED = {"content": SAID, "finishReason": "CONTINUATION", "continuationToken": TOKEN}
CONTINUED = {"contents": [ASKED, SAID], "continuationToken": TOKEN.replace("+", "-").replace("/", "_")}


def stream(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def message(*content, **fields):
    return {"type": "message", "role": "assistant", "content": list(content), **fields}


def streamed_message(block, *events):
    start = {"type": "content_block_start", "index": 0, "content_block": block}
    return stream({"type": "message_start", "message": message()}, start, *events, {"type": "message_stop"})


def messages(response, *content, **fields):
    later = {"messages": [HELLO, {"role": "assistant", "content": list(content)}, GO_ON], **fields}
    return "/v1/messages", {"messages": [HELLO]}, response, later


def responses(response, path="/v1/responses", **later):
    return path, {"input": [HELLO]}, response, {"input": [GO_ON], **later}


STORIES = {
    "previous response": responses({"id": TOKEN, "output": [ANSWER]}, previous_response_id=TOKEN),
    "queued response": responses({"id": TOKEN, "output": []}, previous_response_id=TOKEN),
    "incomplete response": responses(
        stream({"type": "response.incomplete", "response": {"id": TOKEN, "output": [ANSWER]}}),
        previous_response_id=TOKEN,
    ),
    "item reference": responses(
        {"output": [ANSWER]}, input=[HELLO, {"type": "item_reference", "id": ANSWER["id"]}, GO_ON]
    ),
    "compact": responses({"output": [HELLO, COMPACTION]}, "/v1/responses/compact", input=[HELLO, COMPACTION, GO_ON]),
    "streamed compaction": messages(
        streamed_message(
            {"type": "compaction", "content": None},
            {"type": "content_block_delta", "index": 0, "delta": COMPACTION | {"type": "compaction_delta"}},
        ),
        COMPACTION,
    ),
    "compaction streamed by a gateway": (
        "/v1/chat/completions",
        {"messages": [HELLO]},
        stream({"choices": [{"delta": COMPACTED}]}, {"choices": [{"delta": {}, "finish_reason": "stop"}]}),
        {"messages": [COMPACTED, GO_ON]},
    ),
    "resumption": messages(
        message(TEXT, stop_details={"resumption": {"token": TOKEN}}), TEXT, resumption={"token": TOKEN}
    ),
    "credit": messages(
        streamed_message(TEXT, {"type": "message_delta", "delta": {"stop_details": {"fallback_credit_token": TOKEN}}}),
        TEXT,
        fallback_credit_token=TOKEN,
    ),
    "made file": messages(message(*MADE_FILE), *MADE_FILE),
    "continuation": ("/m:generateContent", {"contents": [ASKED]}, {"candidates": [PAUSED]}, CONTINUED),
    "streamed continuation": (
        "/m:streamGenerateContent",
        {"contents": [ASKED]},
        stream({"candidates": [PAUSED]}),
        CONTINUED | {"contents": [ASKED]},
    ),
    "Code Assist": (
        "/v1internal:streamGenerateContent",
        {"request": {"contents": [ASKED]}},
        stream({"response": {"candidates": [PAUSED]}}),
        {"request": CONTINUED},
    ),
}


@pytest.mark.parametrize("story", STORIES)
@pytest.mark.parametrize("headers", [{"x-session-id": "s"}, {}], ids=["ids", "no ids"])
@pytest.mark.parametrize("options", [(), ("--keep-text",)], ids=["placeholders", "text"])
def test_state_that_moves_is_an_incident_even_if_it_is_answered(story, headers, options, tmp_path):
    url, request, response, later = STORIES[story]
    first = {"url": url, "model": "east", "headers": headers, "status": 200, "request": request, "response": response}
    second = first | {"url": url.removesuffix("/compact"), "request": later, "response": None}

    result, path = imported(tmp_path, [first, second], *options)
    assert "1 scenario, 2 steps, 0 incidents\n" in result.stdout
    assert failing(path) == failing(path, Follower()) == []

    result, path = imported(tmp_path, [first, second | {"model": "west"}], *options)
    assert "state that east holds went to west" in result.stdout
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-2"])
    assert ("PRIVATE" in path.read_text()) == bool(options)


def test_accepted_reasoning_does_not_excuse_state_that_moved(tmp_path):
    thought = {"type": "reasoning", "id": "rs_0123456789", "summary": [], "encrypted_content": TOKEN}
    line = {"api": "openai-responses", "model": "west", "status": 200}
    log = [
        line
        | {"model": "east", "request": {"input": [HELLO]}, "response": {"id": "resp_1", "output": [thought, ANSWER]}},
        line | {"request": {"input": [GO_ON], "previous_response_id": "resp_1"}},
        line | {"request": {"input": [HELLO, thought, ANSWER, GO_ON]}},
    ]
    result, path = imported(tmp_path, log)
    assert "3 steps, 1 incident\n" in result.stdout
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-2"])


def with_tool(**tool):
    return {"input": "Hello", "tools": [tool]}


def with_item(**item):
    return {"input": [HELLO, item]}


STORE = {"type": "file_search", "vector_store_ids": [TOKEN]}
BODIES = [
    ("openai-responses", with_tool(type="image_generation", input_image_mask={"file_id": TOKEN})),
    ("openai-responses", with_tool(type="shell", environment={"file_ids": [TOKEN]})),
    ("openai-responses", with_tool(type="shell", environment={"skills": [{"skill_id": TOKEN}]})),
    ("openai-responses", with_tool(type="shell", environment={"skills": [{"skill_id": "openai-sheets"}]})),
    ("openai-responses", with_item(type="configuration_update", tools={"add": [STORE]})),
    ("openai-responses", with_item(type="configuration_update", tools={"replace": [{"definition": STORE}]})),
    ("openai-responses", with_item(type="tool_search_output", call_id="c", tools=[STORE])),
    ("openai-responses", with_item(type="multi_agent_call", call_id=TOKEN)),
    ("openai-responses", with_item(type="context_compaction", encrypted_content=TOKEN)),
    ("openai-responses", with_item(type="function_call", call_id=f"call_1__thought__{TOKEN}")),
    (
        "openai-responses",
        with_item(type="computer_call_output", call_id="c", output={"type": "computer_screenshot", "file_id": TOKEN}),
    ),
    ("openai-responses", {"input": "Hello", "truncation": "auto"}),
    ("anthropic-messages", {"messages": [HELLO], "fallback_credit_token": {"token": TOKEN}}),
    ("anthropic-messages", {"messages": [HELLO, message({"type": "connector_text", "connector_text": TOKEN})]}),
    ("gemini", {"contents": [{"parts": [{"fileData": {"fileUri": "files/PRIVATE"}}]}]}),
]


def as_read(api, body):
    facts = read_body(api, body)
    counts = map(len, (facts.reasoning, facts.unknown_items, facts.uploads, facts.held))
    unsigned = [bool(reply.unsigned) for reply in facts.replies]
    return facts.server_state, facts.needs, facts.may_be_truncated, unsigned, *counts


@pytest.mark.parametrize(("api", "body"), BODIES)
def test_the_policy_finds_the_same_state_among_the_placeholders(api, body):
    scrubbed = Placeholders().request(body)
    assert as_read(api, scrubbed) == as_read(api, body)
    assert "PRIVATE" not in json.dumps(scrubbed)
