"""What scripted clouds answer."""

import asyncio
import base64
import json
import struct
import zlib

from aiohttp import web

MESSAGE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "claude",
    "content": [{"type": "text", "text": "Hi."}],
    "stop_reason": "end_turn",
    "usage": {"input_tokens": 3, "output_tokens": 1},
}
EVENTS = [
    {"type": "message_start", "message": MESSAGE | {"content": [], "stop_reason": None}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Grüße."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
    {"type": "message_stop"},
]
VERTEX_PATH = "/v1/projects/acme/locations/global"


def frame(payload, **headers):
    fields = [(f":{name.replace('_', '-')}".encode(), value.encode()) for name, value in headers.items()]
    packed = b"".join(
        bytes([len(name)]) + name + b"\x07" + struct.pack(">H", len(value)) + value for name, value in fields
    )
    lengths = struct.pack(">II", 16 + len(packed) + len(payload), len(packed))
    body = lengths + struct.pack(">I", zlib.crc32(lengths)) + packed + payload
    return body + struct.pack(">I", zlib.crc32(body))


def chunk(event):
    payload = {"bytes": base64.b64encode(json.dumps(event, ensure_ascii=False).encode()).decode(), "p": "abcdefgh"}
    return frame(
        json.dumps(payload).encode(), event_type="chunk", content_type="application/json", message_type="event"
    )


def exception(name, message):
    return frame(json.dumps({"message": message}).encode(), exception_type=name, message_type="exception")


def event_stream(*steps):
    """Each step is bytes to write, seconds to wait, or a condition to wait for."""

    async def answer(request):
        response = web.StreamResponse(headers={"content-type": "application/vnd.amazon.eventstream"})
        await response.prepare(request)
        for step in steps:
            if isinstance(step, bytes):
                await response.write(step)
            while callable(step) and not step():
                await asyncio.sleep(0.01)
            await asyncio.sleep(step if isinstance(step, float) else 0)
        return response

    return answer


def aws_error(status, name, message):
    headers = {"x-amzn-ErrorType": f"{name}:http://internal.example.invalid/"}
    return lambda _: web.json_response({"message": message}, status=status, headers=headers)
