"""However a response is framed, its call is recorded, and so its loop is held."""

import codecs
import json

import pytest

from tests.policy.wire.bodies import CHAT, assistant, chat_call, chat_result
from tests.policy.wire.door import Door

CALL = assistant(None, tool_calls=[chat_call("call_7hG2kq9X")])
LOOP = (CALL, chat_result("call_7hG2kq9X"))
START, CALLS = (
    b"data: " + json.dumps({"choices": [choice]}).encode()
    for choice in ({"delta": {"content": "So."}}, {"delta": CALL, "finish_reason": "tool_calls"})
)
STREAMS = {
    "a byte order mark": codecs.BOM_UTF8 + CALLS + b"\n\n",
    "mixed line ends": START + b"\r\n\n" + CALLS + b"\n\r" + b"data: [DONE]\r\r",
    "no blank line at the end": START + b"\n\n" + CALLS + b"\n",
    "no line end at the end": START + b"\n\n" + CALLS,
}


@pytest.mark.parametrize("size", [1, 2, 10_000])
@pytest.mark.parametrize("raw", STREAMS.values(), ids=STREAMS)
def test_a_stream_in_chunks_of_any_size(raw, size):
    door = Door(CHAT)
    door.ask("a", answer=(raw[start : start + size] for start in range(0, len(raw), size)))
    assert door.servers(*LOOP) == ["a", "a"]


def test_a_null_error_is_no_error():
    door = Door(CHAT)
    door.ask("a", answer={"error": None, "choices": [{"message": CALL}]})
    assert door.servers(*LOOP) == ["a", "a"]
