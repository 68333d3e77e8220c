"""A route of one backend is a wire: generated bodies and streams arrive with their bytes, in both directions."""

import copy
import json
from itertools import count, pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.policy import MemoryStore
from tests.proxy.wire import PATHS, Answer, DownStore, Wire
from tests.proxy.world import CHAT, GEMINI, MESSAGES, RESPONSES

every_api = pytest.mark.parametrize("api", [CHAT, RESPONSES, MESSAGES, GEMINI])
# The examples of a test share one proxy, as the requests of a day do.
examples = settings(max_examples=20, suppress_health_check=list(HealthCheck), report_multiple_bugs=False)

HISTORY = {CHAT: "messages", RESPONSES: "input", MESSAGES: "messages", GEMINI: "contents"}
_FUNCTION = {"name": "read", "arguments": "{}"}
_THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}
_USE = {"type": "tool_use", "id": "toolu_01Xq7Zr2Lm9K", "name": "read", "input": {}}
_CALL = {"id": "call_Xq7Zr2Lm9K", "type": "function", "function": _FUNCTION}
_REASONING = {"type": "reasoning", "id": "rs_Xq7Zr2Lm9K", "summary": [], "encrypted_content": "c2VhbGVk"}
_SIGNED_PART = {"functionCall": {"name": "read", "args": {}}, "thoughtSignature": "c2lnbmVk"}
ENTRIES = {
    CHAT: [
        {"role": "user", "content": "Read it."},
        {"role": "assistant", "content": "Done.", "reasoning_content": "Hm.", "thinking_blocks": [_THINKING]},
        {"role": "assistant", "tool_calls": [_CALL], "reasoning_details": [{"data": "c2VhbGVk"}]},
        {"role": "tool", "tool_call_id": _CALL["id"], "content": "ok"},
        {"role": "assistant", "tool_calls": [{"type": "function", "function": _FUNCTION}]},
        {"role": "tool", "name": "read", "content": "ok"},
        {"role": "user", "content": [{"type": "file", "file": {"file_id": "file-Xq7Zr2Lm9K"}}]},
    ],
    RESPONSES: [
        {"role": "user", "content": "Read it."},
        _REASONING,
        {"type": "message", "id": "msg_Xq7Zr2Lm9K", "role": "assistant", "content": "Done."},
        {"type": "function_call", "id": "fc_Xq7Zr2Lm9K", "call_id": _CALL["id"], **_FUNCTION},
        {"type": "function_call_output", "call_id": _CALL["id"], "output": "ok"},
        {"type": "web_search_call", "id": "ws_Xq7Zr2Lm9K", "status": "completed"},
        {"type": "item_reference", "id": "msg_Lm9KXq7Zr2"},
        {"type": "compaction", "encrypted_content": "c3VtbWVk"},
    ],
    MESSAGES: [
        {"role": "user", "content": [{"type": "text", "text": "Read it.", "cache_control": {"type": "ephemeral"}}]},
        {"role": "assistant", "content": [_THINKING, {"type": "text", "text": "Done."}]},
        {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "c2VhbGVk"}, _USE]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": _USE["id"], "content": "ok"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "server_tool_use", "id": "srvtoolu_Xq7Zr2", "name": "web_search", "input": {}},
                {
                    "type": "web_search_tool_result",
                    "tool_use_id": "srvtoolu_Xq7Zr2",
                    "content": [{"type": "web_search_result", "encrypted_content": "Zm91bmQ="}],
                },
                {"type": "text", "text": "Found."},
            ],
        },
    ],
    GEMINI: [
        {"role": "user", "parts": [{"text": "Read it."}]},
        {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "Done.", "thoughtSignature": "ZG9uZQ"}]},
        {"role": "model", "parts": [_SIGNED_PART]},
        {"role": "model", "parts": [{"functionCall": {"name": "read"}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {}}}]},
        {"role": "user", "parts": [{"fileData": {"fileUri": "files/xq7zr2lm9k"}}]},
    ],
}
WHOLE = {
    CHAT: {"choices": [{"message": {"role": "assistant", "tool_calls": [_CALL]}, "finish_reason": "tool_calls"}]},
    RESPONSES: {"id": "resp_Xq7Zr2Lm9K", "object": "response", "status": "completed", "output": [_REASONING]},
    MESSAGES: {"type": "message", "role": "assistant", "content": [_THINKING, _USE], "stop_reason": "tool_use"},
    GEMINI: {"candidates": [{"content": {"role": "model", "parts": [_SIGNED_PART]}, "finishReason": "STOP"}]},
}
OPENING = {
    CHAT: {"choices": [{"index": 0, "delta": {"role": "assistant"}}]},
    RESPONSES: {"type": "response.created", "response": {"id": "resp_Xq7Zr2Lm9K", "output": []}},
    MESSAGES: {"type": "message_start", "message": {"role": "assistant", "content": []}},
    GEMINI: {"usageMetadata": {"promptTokenCount": 9}},
}
OUTPUT = {
    CHAT: {"choices": [{"index": 0, "delta": {"content": "wörd 🙂"}}]},
    RESPONSES: {"type": "response.output_text.delta", "delta": "wörd 🙂"},
    MESSAGES: {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "wörd 🙂"}},
    GEMINI: {"candidates": [{"content": {"role": "model", "parts": [{"text": "wörd 🙂"}]}}]},
}
ENDING = {
    CHAT: [{"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}, "[DONE]"],
    RESPONSES: [{"type": "response.completed", "response": WHOLE[RESPONSES]}],
    MESSAGES: [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}, {"type": "message_stop"}],
    GEMINI: [WHOLE[GEMINI]],
}

TEXT = st.text(st.characters(codec="utf-8"), max_size=4)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
UNKNOWN_FIELDS = st.dictionaries(TEXT.map("x_{}".format), VALUES, max_size=2)
ODD_MEMBERS = [
    "",
    '"x_numbers": [1.0, 1E2, -0, 0.10, 1e400, 123456789012345678901234567890],',
    '"x_twice": 1, "x_twice": 2,',
    r'"x_half_a_pair": "\ud83d",',
    r'"\u0078_escapes": "\/\u00E9\u0000",',
]
HEADERS = st.fixed_dictionaries(
    {},
    optional={
        "x-request-id": st.just("req_1"),
        "x-ratelimit-remaining-tokens": st.just("9"),
        "x-amzn-bedrock-input-token-count": st.just("9"),
        "x-of-tomorrow": st.just('a, "b"; c=d'),
    },
)
ERRORS = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["invalid_request_error", "rate_limit_error", "overloaded_error", "unheard_of"]),
        "message": st.sampled_from(["No.", "Try again in 0.001s.", "File not found.", "Invalid `signature` in block"]),
    },
    optional={"code": st.sampled_from(["context_length_exceeded", "insufficient_quota", "cyber_policy", None])},
)
# An error that may pass is asked for again after this wait, and not after a back-off.
SHORT_WAIT = {"retry-after-ms": "1"}
_models = (f"model-{number}" for number in count())


def places(value):
    """Every (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@st.composite
def spelled(draw, value, *, on_one_line=False):
    text = json.dumps(
        value,
        ensure_ascii=draw(st.booleans()),
        separators=draw(st.sampled_from([(",", ":"), (", ", ": "), (" ,\t", " : ")])),
        indent=None if on_one_line else draw(st.sampled_from([None, 2])),
    )
    margin = "" if on_one_line else draw(st.sampled_from(["", " \r\n"]))
    return f"{margin}{{{draw(st.sampled_from(ODD_MEMBERS))}{text[1:]}{margin}".encode()


@st.composite
def bodies(draw, api):
    """Its entries come in any order, so calls lack their results and results their calls."""
    unknown_entries = UNKNOWN_FIELDS.map(lambda fields: {"type": "of_tomorrow", "role": "critic", **fields})
    entries = draw(st.lists(st.sampled_from(ENTRIES[api]), min_size=1, max_size=5))
    if draw(st.booleans()):
        entries.insert(draw(st.integers(0, len(entries))), draw(unknown_entries))
    return {HISTORY[api]: copy.deepcopy(entries), **draw(UNKNOWN_FIELDS)}


@st.composite
def malformed_bodies(draw, api):
    body = draw(bodies(api))
    parent, key = draw(st.sampled_from(places(body)))
    if draw(st.booleans()):
        del parent[key]
    else:
        parent[key] = draw(VALUES)
    return body


@st.composite
def cut(draw, data):
    cuts = sorted(draw(st.lists(st.integers(0, len(data)), max_size=6)))
    return [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]


@st.composite
def whole_answers(draw, api):
    data = draw(spelled(WHOLE[api] | draw(UNKNOWN_FIELDS)))
    headers = {"content-type": "application/json", **draw(HEADERS)}
    return Answer(200, headers, draw(cut(data)), draw(st.sampled_from(["length", "chunks", "close"])))


@st.composite
def error_answers(draw):
    """A 401 is left out, since a refusal of the proxy's own key is masked."""
    status = draw(st.sampled_from([400, 402, 403, 404, 408, 409, 413, 422, 429, 451, 500, 502, 503, 529]))
    as_json = ERRORS.flatmap(lambda error: spelled({"error": error}))
    data = draw(as_json | st.sampled_from([b"", b"<h1>Bad Gateway</h1>\xff"]))
    headers = {"content-type": "application/json" if b"{" in data else "text/html", **SHORT_WAIT, **draw(HEADERS)}
    return Answer(status, headers, draw(cut(data)), draw(st.sampled_from(["length", "chunks", "close"])), is_error=True)


@st.composite
def streams(draw, events, framings=("chunks", "close", "length")):
    newline = draw(st.sampled_from([b"\n", b"\r\n", b"\r"]))
    field = draw(st.sampled_from([b"data: ", b"data:"]))
    lines = []
    for event in events:
        lines += draw(st.sampled_from([[], [b": keep-alive", b""], [b":"], [b"id: 7", b"retry: 10"]]))
        if event == "[DONE]":
            lines += [field + b"[DONE]", b""]
            continue
        if "type" in event:
            lines.append(f"event: {event['type']}".encode())
        lines += [field + draw(spelled(event, on_one_line=True)), b""]
    data = b"".join(line + newline for line in lines)
    headers = {"content-type": "text/event-stream", **draw(HEADERS)}
    return Answer(200, headers, draw(cut(data)), draw(st.sampled_from(framings)))


@st.composite
def beginnings(draw, api):
    """The events of a stream that has not ended, which may be none."""
    unknown = UNKNOWN_FIELDS.map(lambda fields: {"type": "of_tomorrow", **fields})
    middle = draw(st.lists(st.just(OUTPUT[api]) | unknown, max_size=3))
    return draw(st.sampled_from([[OPENING[api]], []])) + middle


def finished_streams(api, **options):
    return beginnings(api).flatmap(lambda events: streams(events + ENDING[api], **options))


@st.composite
def failed_streams(draw, api):
    error = draw(ERRORS)
    forms = {
        RESPONSES: [{"type": "response.failed", "response": {"error": error}}, {**error, "type": "error"}],
        MESSAGES: [{"type": "error", "error": error}],
    }
    event = draw(st.sampled_from(forms.get(api, [{"error": error}])))
    answer = draw(streams([*draw(beginnings(api)), event]))
    return answer._replace(headers=answer.headers | SHORT_WAIT, is_error=True)


@pytest.fixture
def wire(world):
    return Wire(world)


@pytest.fixture(params=[MemoryStore, DownStore], ids=["store up", "store down"])
def client(request, wire):
    return wire.proxy(request.param())


def request_for(api, data, body, *, stream=False):
    """Returns its path and its bytes. Each names a new model, so that no example waits out another's cooldown."""
    model = next(_models)
    method = "streamGenerateContent?alt=sse" if stream else "generateContent"
    path = PATHS.get(api, f"/v1beta/models/{model}:{method}")
    return path, data.draw(spelled({"model": model, "stream": stream, **body}))


def hello(api):
    return {HISTORY[api]: ENTRIES[api][:1]}


@every_api
@examples
@given(data=st.data())
def test_any_history_arrives(wire, client, api, data):
    wire.check(client, *request_for(api, data, data.draw(bodies(api))), data.draw(whole_answers(api)))


@every_api
@settings(examples, max_examples=15)
@given(data=st.data())
def test_a_malformed_history_is_the_backend_s_to_judge(wire, client, api, data):
    wire.check(client, *request_for(api, data, data.draw(malformed_bodies(api))), data.draw(whole_answers(api)))


@every_api
@settings(examples, max_examples=10)
@given(data=st.data())
def test_an_error_arrives_as_it_came(wire, client, api, data):
    wire.check(client, *request_for(api, data, data.draw(bodies(api))), data.draw(error_answers()))


@every_api
@settings(examples, max_examples=10)
@given(data=st.data())
def test_a_stream_arrives(wire, client, api, data):
    wire.check(client, *request_for(api, data, hello(api), stream=True), data.draw(finished_streams(api)))


@every_api
@settings(examples, max_examples=10)
@given(data=st.data())
def test_an_error_stays_in_its_stream(wire, client, api, data):
    wire.check(client, *request_for(api, data, hello(api), stream=True), data.draw(failed_streams(api)))


@every_api
@settings(examples, max_examples=10)
@given(data=st.data())
def test_a_stream_that_has_had_its_last_event_is_whole(wire, client, api, data):
    answer = data.draw(finished_streams(api, framings=["dropped"]))
    wire.check(client, *request_for(api, data, hello(api), stream=True), answer)


@every_api
@settings(examples, max_examples=5)
@given(data=st.data())
def test_a_stream_that_has_not_looks_broken(wire, client, api, data):
    answer = data.draw(streams([*data.draw(beginnings(api)), OUTPUT[api]], framings=["chunks", "close", "dropped"]))
    response, body, looks_whole = wire.exchange(client, *request_for(api, data, hello(api), stream=True), answer)
    assert (response.status_code, body, looks_whole) == (200, answer.body, False)
