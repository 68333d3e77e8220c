"""A backend that writes the bytes that it is given, and what law 1 asks of a proxy that has only that backend."""

import asyncio
import re
from contextlib import suppress
from typing import NamedTuple

import httpx

from harness.policy import MemoryStore, StoreError

RETRIES = 1
"""The guard's default, which the proxy keeps."""
PATHS = {
    "openai-chat": "/v1/chat/completions",
    "openai-responses": "/v1/responses",
    "anthropic-messages": "/v1/messages",
}
_TURNS_OF_THE_LOOP = 4
"""After a write, the proxy needs this many to take it as a piece of its own."""


class Answer(NamedTuple):
    status: int
    headers: dict[str, str]
    pieces: list[bytes]
    framing: str = "length"
    """It is `length`, `chunks`, `close`, or `dropped` for chunks whose connection ends without the closing one."""
    is_error: bool = False
    """Whether it reports an error, by its status or inside its stream."""

    @property
    def body(self):
        return b"".join(self.pieces)

    def writes(self):
        framings = {"length": {"content-length": len(self.body)}, "close": {"connection": "close"}}
        headers = self.headers | framings.get(self.framing, {"transfer-encoding": "chunked"})
        lines = [f"HTTP/1.1 {self.status} Any", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        pieces = [piece for piece in self.pieces if piece]
        if self.framing in ("chunks", "dropped"):
            pieces = [as_chunk(piece) for piece in pieces]
        if self.framing == "chunks":
            pieces.append(as_chunk(b""))
        return ["\r\n".join(lines).encode(), *pieces]


def as_chunk(piece):
    return b"%x\r\n%b\r\n" % (len(piece), piece)


async def read_request(reader):
    """Returns its target and its body."""
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?i)\r\ncontent-length: (\d+)", head)
    return head.split()[1].decode(), await reader.readexactly(int(length[1]) if length else 0)


def listen(world, converse, **options):
    """`converse` gets the reader and the writer of each connection, which ends when it returns. Returns the URL."""
    conversations = set()

    async def on_connection(reader, writer):
        conversations.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            await converse(reader, writer)
        writer.close()

    async def stop():
        server.close()
        for conversation in conversations:
            conversation.cancel()
        await asyncio.gather(*conversations)

    server = world.server.wait_for(asyncio.start_server(on_connection, "127.0.0.1", 0, **options))
    world.callback(lambda: world.server.wait_for(stop()))
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


class DownStore:
    def load(self, *_):
        raise StoreError("no answer")

    update = load


class Wire:
    def __init__(self, world):
        self._world = world
        self._url = listen(world, self._converse)
        self._answer = None
        self._received = []

    def proxy(self, store=None):
        return self._world.proxy({"east": {"url": self._url, "key_env": "EAST_KEY"}}, store or MemoryStore())

    def exchange(self, client, path, data, answer):
        """Returns the response, as much of its body as came, and whether that looked whole."""
        self._answer = answer
        self._received.clear()
        body = b""
        with client.stream("POST", path, content=data, headers={"content-type": "application/json"}) as response:
            try:
                for piece in response.iter_raw():
                    body += piece
            except httpx.TransportError:
                return response, body, False
        return response, body, True

    def check(self, client, path, data, answer):
        response, body, looks_whole = self.exchange(client, path, data, answer)
        assert self._received, f"the backend was not asked: {body}"
        assert self._received[0] == (path, data), "the request was changed"
        edited = [again for _, again in self._received if again != data]
        if answer.is_error:
            assert len(self._received) - len(edited) <= 1 + RETRIES, "it was sent too often"
            # A backend that has refused a request may be asked once more, without the reasoning.
            may_be_a_refusal = answer.status < 500 or b"signature" in answer.body
            assert len(edited) <= may_be_a_refusal, "it was edited without a refusal"
        else:
            assert len(self._received) == 1, "it was sent again"
        assert edited or "x-routing-edits" not in response.headers, "an edit is named"
        assert response.status_code == answer.status, "the status was changed"
        assert body == answer.body, "the answer was changed"
        assert {name: response.headers.get(name) for name in answer.headers} == answer.headers, "a header was changed"
        assert looks_whole, "the answer looks broken"

    async def _converse(self, reader, writer):
        while True:
            self._received.append(await read_request(reader))
            answer = self._answer
            for data in answer.writes():
                if writer.is_closing():
                    return
                writer.write(data)
                for _ in range(_TURNS_OF_THE_LOOP):
                    await asyncio.sleep(0)
            if answer.framing in ("close", "dropped"):
                return
