"""What `send` may return, what is held back of a stream, and how one ends."""

import asyncio
import gzip
import json
from itertools import chain, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.policy import AsyncGuard, Guard, Identity, Reply
from harness.policy.serving import attempt
from harness.policy.wire import format_of
from harness.policy.wire import streams as streams_module
from harness.policy.wire.streams import StreamDecoder
from harness.providers.apis import APIS
from harness.providers.emulator import Providers
from harness.providers.events import events_in
from harness.providers.parts import Backend, Part
from tests.policy.wires import ASK, CALL, CHAT, GEMINI, LOOP, MESSAGES, RESPONSES, Wires, ok, said, sse, status, streams
from tests.support import agent_request

SESSION, WHO = {"x-session-id": "s"}, Identity(session="s", conversation="s")
CREATED = {"type": "response.created", "response": {"id": "resp_1", "output": []}}
FAILED = {"type": "response.failed", "response": {"error": {"code": "server_error", "message": "Full."}}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error"}}
OPENING, OUTPUT, LAST = 0, 1, 2
EVENTS = {
    CHAT: [
        {"choices": [{"delta": {"role": "assistant", "content": ""}}]},
        {"choices": [{"delta": {"tool_calls": [CALL]}}]},
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]},
    ],
    RESPONSES: [CREATED, {"type": "response.output_text.delta"}, {"type": "response.completed", "response": {}}],
    MESSAGES: [
        {"type": "message_start", "message": {"content": []}},
        {"type": "content_block_delta", "delta": {"text": "Hi"}},
        {"type": "message_stop"},
    ],
    GEMINI: [
        {"candidates": [{"content": {"parts": [{"text": ""}]}}]},
        {"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]},
        {"candidates": [{"finishReason": "STOP"}]},
    ],
}
CALLS = sse(*EVENTS[CHAT], "[DONE]")


def in_chunks(data, size=7):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize(
    ("api", "chunks", "code"),
    [
        (RESPONSES, sse(CREATED, {"type": "error", "error": {"code": "server_is_overloaded"}}, FAILED), 503),
        (RESPONSES, sse(CREATED, {"type": "error", "code": "rate_limit_exceeded"}), 429),
        (RESPONSES, sse(FAILED), 500),
        (MESSAGES, sse(EVENTS[MESSAGES][OPENING], {"type": "ping"}, OVERLOADED), 529),
        (CHAT, sse({"choices": [], "prompt_filter_results": [{}]}, {"error": {"code": "429"}}, "[DONE]"), 429),
        (CHAT, sse({"object": "error", "code": 500}), 500),
        (CHAT, [b": waiting\n\n", *sse("[DONE]")], 502),
        (GEMINI, in_chunks(b'[{"error": {"code": 503}}]'), 503),
        *[(api, sse(events[OPENING]), 502) for api, events in EVENTS.items()],
    ],
)
def test_a_stream_that_fails_before_any_output_is_never_seen_or_committed(door, api, chunks, code):
    wires, good = Wires(door, retries=0), sse(*EVENTS[api])
    assert wires.serve(dict.fromkeys("ab", streams(chunks)), api=api, headers=SESSION).status == code
    assert (wires.asked, wires.guard.policy.recall(WHO)) == ("ab", None)
    wires.serve({"a": streams(chunks), "b": streams(good)}, api=api, headers=SESSION)
    assert (wires.got, wires.guard.policy.recall(WHO).owner) == (good, "b")


def test_a_request_that_is_blamed_inside_a_stream_is_told_so_there(door):
    wires = Wires(door)
    chunks = sse(CREATED, {"type": "error", "error": {"code": "context_length_exceeded"}}, FAILED)
    wires.serve({"a": streams(chunks)}, api=RESPONSES, headers=SESSION)
    assert (wires.got, wires.asked, wires.guard.policy.recall(WHO)) == (chunks, "a", None)


def test_a_websocket_s_first_frame_keeps_its_status_and_code():
    frame = {"type": "error", "status": 400, "error": {"code": "previous_response_not_found"}}
    error = Wires(Guard, ["a"]).serve({"a": lambda _: iter([frame])}, api=RESPONSES)
    assert (error.status, json.loads(error.body)) == (400, frame)


@pytest.mark.parametrize("api", EVENTS)
def test_a_stream_that_stops_after_output_never_ends_cleanly(door, api):
    def breaks():
        yield from begun
        raise ConnectionResetError("https://host/?key=SECRET")

    wires, begun = Wires(door), sse(*EVENTS[api][:LAST])
    for chunks in (begun, breaks()):
        error = wires.serve({"a": streams(chunks)}, api=api)
        assert (type(error), wires.got, wires.asked) == (ConnectionError, begun, "a")
        assert "SECRET" not in str(error)
    assert wires.serve({"a": streams(begun + sse(OVERLOADED))}, api=api).status == 200
    assert (wires.got, wires.asked) == (begun + sse(OVERLOADED), "a")


def test_gemini_s_array_passes_in_chunks_and_must_close(door):
    wires, array = Wires(door), json.dumps(EVENTS[GEMINI], indent=2).encode()
    assert wires.serve({"a": streams(in_chunks(array))}, api=GEMINI).status == 200
    assert b"".join(wires.got) == array
    assert isinstance(wires.serve({"a": streams(in_chunks(array[:-1]))}, api=GEMINI), ConnectionError)


@pytest.mark.parametrize("body", [ok().body[:-1], in_chunks(ok().body[:-1]), b"".join(CALLS[:LAST])])
def test_an_answer_that_is_cut_before_the_client_saw_any_of_it_falls_back(door, body):
    wires = Wires(door)
    assert (wires.serve({"a": Reply(status=200, body=body)}).body, wires.asked) == (ok().body, "ab")


WHOLE_CALL = ok(said(tool_calls=[CALL])).body
FORMS = {
    "JSON in chunks": lambda: iter(in_chunks(WHOLE_CALL)),
    "a bytearray": lambda: bytearray(WHOLE_CALL),
    "bytearrays": lambda: map(bytearray, CALLS),
    "text": lambda: (chunk.decode() for chunk in CALLS),
    "a buffered stream": lambda: b"".join(CALLS),
    "a list of chunks": lambda: list(CALLS),
    "parsed events": lambda: iter(EVENTS[CHAT]),
    "a stream without [DONE]": lambda: iter(CALLS[:-1]),
    "a stream with a mark and returns": lambda: iter(
        in_chunks(b"\xef\xbb\xbf" + b"".join(CALLS).replace(b"\n", b"\r\n"), 1)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_answer_is_recorded(door, form):
    wires = Wires(door)
    assert not isinstance(wires.serve({"a": lambda _: FORMS[form]()}), Exception)
    wires.serve({}, {"messages": LOOP}, proposal="b")
    assert wires.asked == "a"


@pytest.mark.parametrize(
    "answer",
    [
        None,
        gzip.compress(WHOLE_CALL),
        Reply(status=200, body=[gzip.compress(b"".join(CALLS))]),
        Reply(status=200, body=b"".join(CALLS).splitlines()),
        Reply(status=200, body=[line for line in b"".join(CALLS).decode().splitlines() if line]),
        Reply(status=200, body=[("id", "msg_1")]),
        Reply(status="200", body=b"{}"),
    ],
)
def test_any_other_is_refused_before_a_second_backend_is_asked(door, answer):
    wires = Wires(door)
    with pytest.raises(TypeError, match=r"return Reply\(status="):
        wires.serve({"a": lambda _: answer})
    assert wires.asked == "a"


def test_an_async_send_needs_the_async_guard():
    async def send(_):
        return ok()

    with pytest.raises(TypeError, match="AsyncGuard"):
        Guard(["a"]).serve(CHAT, {}, ASK[CHAT], send)


def read_before_the_answer(api, chunks, seconds_apart=0, **fields):
    wires, read = Wires(Guard), []

    def slowly():
        for chunk in chunks:
            wires.clock.now += seconds_apart
            read.append(chunk)
            yield chunk

    wires.guard.serve(api, SESSION, ASK[api] | fields, lambda _: slowly()).close()
    return len(read), wires.guard.policy.recall(WHO) is not None


def test_what_is_held_back_is_limited_in_time_and_size_and_is_not_committed():
    ping, long_comment = b'data: {"type": "ping"}\n\n', b":" + b"x" * (2**20 - 2) + b"\n"
    assert read_before_the_answer(MESSAGES, repeat(ping), seconds_apart=2) == (6, False)
    assert read_before_the_answer(MESSAGES, repeat(long_comment)) == (4, False)
    assert read_before_the_answer(MESSAGES, repeat(b"")) == (50_000, False)


def test_a_background_response_is_not_held():
    assert read_before_the_answer(RESPONSES, sse(*EVENTS[RESPONSES]), background=True) == (1, True)
    assert read_before_the_answer(RESPONSES, sse(*EVENTS[RESPONSES])) == (2, True)


def test_the_async_guard_lets_go_while_a_backend_is_silent(monkeypatch):
    monkeypatch.setattr(attempt, "MAX_HOLD_SECONDS", 0.01)

    async def play():
        answered = asyncio.Event()

        async def thinks(_):
            yield CALLS[OPENING]
            await answered.wait()
            yield b"".join(CALLS[OUTPUT:])

        stream = await asyncio.wait_for(AsyncGuard(["a"]).serve(CHAT, {}, ASK[CHAT], thinks), 60)
        answered.set()
        return b"".join([chunk async for chunk in stream])

    assert asyncio.run(play()) == b"".join(CALLS)


@pytest.mark.parametrize("pieces_read", [0, 1, 99])
def test_every_reply_is_closed_however_its_reader_stops(pieces_read):
    closed = []

    def send(dispatch):
        code, body = (500, [status(500).body]) if dispatch.model == "a" else (200, CALLS)
        return Reply(status=code, body=body, close=lambda: closed.append(dispatch.model))

    reply = Guard(["a", "b"]).serve(CHAT, {}, ASK[CHAT], send)
    assert closed == ["a"]
    list(zip(range(pieces_read), reply.body, strict=False))
    reply.close()
    assert closed == ["a", "b"]


@pytest.mark.parametrize("sent", [0, OUTPUT, LAST], ids=["before any event", "while it is held", "after output"])
def test_a_client_that_is_cancelled_frees_its_backend(sent):
    closed = []

    async def play():
        stalled = asyncio.Event()

        async def stalls(_):
            try:
                for chunk in CALLS[:sent]:
                    yield chunk
                stalled.set()
                await asyncio.Event().wait()
            finally:
                closed.append(True)

        async def client():
            return [chunk async for chunk in await AsyncGuard(["a"]).serve(CHAT, {}, ASK[CHAT], stalls)]

        task = asyncio.create_task(client())
        await stalled.wait()
        task.cancel()
        await asyncio.wait([task])
        return list(closed)

    assert asyncio.run(play()) == [True]


TEXTS = st.text('{}[]"\\\n,é ', max_size=8)
VALUES = st.recursive(TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=10)
OBJECTS = st.dictionaries(TEXTS, VALUES, max_size=5)


@given(objects=st.lists(OBJECTS, max_size=4), size=st.integers(1, 30))
def test_objects_are_found_wherever_the_chunks_end(objects, size):
    for data in (json.dumps(objects, ensure_ascii=False).encode(), b"".join(sse(*objects))):
        tap = StreamDecoder()
        assert list(chain.from_iterable(map(tap.payloads, in_chunks(data, size)))) == objects
        assert not tap.is_inside_json


PLAIN_EVENTS = {
    CHAT: [
        {
            "id": "c",
            "object": "chat.completion.chunk",
            "choices": [{"index": 0, "delta": {"content": 'a": "b'}, "finish_reason": None}],
        },
        {"id": "c", "choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": '{"id": "x'}}]}}]},
    ],
    RESPONSES: [
        {"type": "response.output_text.delta", "sequence_number": 4, "item_id": "msg_1", "delta": "a", "logprobs": []}
    ],
    MESSAGES: [{"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "signature"}}],
    "gemini": [
        {
            "candidates": [{"content": {"parts": [{"text": "a"}], "role": "model"}}],
            "usageMetadata": {"promptTokenCount": 1},
        }
    ],
}


@pytest.mark.parametrize("api", PLAIN_EVENTS)
def test_an_event_goes_unread_only_if_it_holds_nothing(api):
    form, providers = format_of(api), Providers({"a": Backend(dialect="deepseek")})
    body = agent_request(api, APIS[api].render([Part("user", "Hi.")]), stream=True)
    tap, frames = StreamDecoder(form.PLAIN_FIELDS), providers.handle("a", api, body, stream=True).frames(api)
    assert all(tap.is_plain(frame) for frame in sse(*PLAIN_EVENTS[api]))
    for event in events_in(b"".join(filter(tap.is_plain, frames))):
        assert [
            item for item in form.parse_response(event, {}) if item.kind in ("reasoning", "unsigned", "call", "state")
        ] == []
        assert form.stage(event) != "last"
    assert not any(tap.is_plain(frame[:-1]) or tap.is_plain(frame[1:]) for frame in frames)


def test_a_run_of_text_is_parsed_once(monkeypatch):
    parsed, (word,) = [], sse(PLAIN_EVENTS[CHAT][0])
    monkeypatch.setattr(streams_module, "from_json", lambda text: parsed.append(text) or json.loads(text))
    pieces = [word] * 50 + CALLS[OUTPUT:]
    assert list(Guard(["a"]).serve(CHAT, {}, ASK[CHAT], lambda _: iter(pieces))) == pieces
    assert len(parsed) == 1 + len(CALLS[OUTPUT:])
