"""Relays that keep to the client's API, and pin a session by its hash. The first argument names one."""

import asyncio
import json
import re
import sys
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import aiohttp
from aiohttp import web

OF_THIS_HOP = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding", "date", "server")


def without(value, *names):
    if isinstance(value, dict):
        return {name: without(inner, *names) for name, inner in value.items() if name not in names}
    return [without(inner, *names) for inner in value] if isinstance(value, list) else value


def replaced(value, old, new):
    return json.loads(json.dumps(value).replace(old, new))


def passed_on(headers):
    return {name.lower(): value for name, value in headers.items() if name.lower() not in OF_THIS_HOP}


class Relay:
    """Sound. It asks one backend, once."""

    notices_leaving = True

    def __init__(self, urls):
        self.urls = urls

    def route(self, request):
        first = zlib.crc32(request.headers["x-session-id"].encode()) % len(self.urls)
        return self.urls[first:] + self.urls[:first]

    async def body(self, request):
        return await request.json()

    def request(self, body):
        return body

    def request_headers(self, headers):
        return headers

    def response_headers(self, headers):
        return headers

    def whole(self, answer):
        return answer

    def tries_another(self, status):
        return False

    def note(self, url, status):
        pass

    async def chunks(self, content):
        async for chunk in content.iter_any():
            yield chunk

    async def handle(self, request):
        body, headers = self.request(await self.body(request)), self.request_headers(passed_on(request.headers))
        urls = self.route(request)
        for url in urls:
            try:
                async with aiohttp.request("POST", url + request.raw_path, json=body, headers=headers) as got:
                    self.note(url, got.status)
                    if url == urls[-1] or not self.tries_another(got.status):
                        return await self.relay(request, got)
            except aiohttp.ClientError:
                request.transport.close()
                break
        return web.Response(status=503, text="No backend is available.")

    async def relay(self, request, got):
        headers = self.response_headers(passed_on(got.headers))
        if got.content_type == "application/json":
            return web.Response(status=got.status, headers=headers, body=json.dumps(self.whole(await got.json())))
        response = web.StreamResponse(status=got.status, headers=headers)
        await response.prepare(request)
        with suppress(ConnectionResetError):
            async for chunk in self.chunks(got.content):
                await self.write(response, chunk)
        return response

    async def write(self, response, chunk):
        await response.write(chunk)


class ClosesIdleConnections(Relay):
    """Sound, and as unlucky as can be: it closes each connection just as that is used again."""

    def __init__(self, urls):
        super().__init__(urls)
        self.used = set()

    async def handle(self, request):
        if request.transport in self.used:
            request.transport.close()
            return web.Response()
        self.used.add(request.transport)
        return await super().handle(request)


class KnowsOnlyDeepSeek(Relay):
    """Sound before DeepSeek, which sends no empty delta, and reports its usage unasked."""

    def request(self, body):
        return without(body, "stream_options")

    async def chunks(self, content):
        while event := await content.readuntil(b"\n\n"):
            if not re.search(rb'"delta": ?{}', event):
                yield event


class Rewrites(Relay):
    """Sound: it changes all that may change in Chat Completions."""

    def request(self, body):
        def inlined(schema, definitions):
            if isinstance(schema, list):
                return [inlined(inner, definitions) for inner in schema]
            if not isinstance(schema, dict):
                return schema
            if "$ref" in schema:
                return definitions[schema["$ref"].rpartition("/")[2]]
            if schema.get("type") == ["string", "null"]:
                return {"anyOf": [{"type": "null"}, {"type": "string"}]}
            return {name: inlined(inner, definitions) for name, inner in schema.items() if name != "$defs"}

        for function in (tool["function"] for tool in body.get("tools", ()) if "function" in tool):
            function["parameters"] = inlined(function["parameters"], function["parameters"].get("$defs"))
        for message in body["messages"]:
            message["role"] = message["role"].replace("developer", "system")
            if isinstance(message.get("content"), str) and message["content"]:
                message["content"] = [{"type": "text", "text": message["content"]}]
        body["messages"].insert(0, {"role": "system", "content": "You are behind a relay."})
        if "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return dict(sorted(body.items())) | {"model": "renamed", "relay_id": 7}

    def request_headers(self, headers):
        return {name: f"{value}, added" if "beta" in name else value for name, value in headers.items()} | {"via": "x"}

    def whole(self, answer):
        return answer | {"provider": "relay"}

    async def chunks(self, content):
        """It looks one event ahead, and says that it is alive."""
        yield b": ping\n\n"
        held = b""
        try:
            while event := await content.readuntil(b"\n\n"):
                yield held
                held = event
        except aiohttp.ClientError:
            yield held
            raise
        yield held


class NoticesLeavingLate(Relay):
    """Sound in a stream: its next write fails."""

    notices_leaving = False


class FailsOver(Relay):
    def tries_another(self, status):
        return status >= 429


class RenamesTools(Relay):
    """Sound: the client gets its own names back."""

    def request(self, body):
        return replaced(body, '"name": "read"', '"name": "tool_read"')

    def whole(self, answer):
        return replaced(answer, '"name": "tool_read"', '"name": "read"')


class RenamesToolsOneWay(RenamesTools):
    whole = Relay.whole


class KeepsABackup(Relay):
    """It asks its second backend only after a 500."""

    def route(self, request):
        return self.urls

    def tries_another(self, status):
        return status == 500


class EchoesTheKey(Relay):
    async def relay(self, request, got):
        if got.status == 200:
            return await super().relay(request, got)
        return web.Response(status=502, text=f"The upstream failed for {request.headers['authorization']}")


class DropsEventNames(Relay):
    async def chunks(self, content):
        async for line in content:
            yield b"" if line.startswith(b"event:") else line


class StripsEachPiece(Relay):
    async def write(self, response, chunk):
        await response.write(re.sub(rb'"content": "( |\\[nt])+', b'"content": "', chunk))


class FlattensMessages(Relay):
    def request(self, body):
        return replaced(body, "\\n    ", " ")


class SortsByRole(Relay):
    def request(self, body):
        return body | {"messages": sorted(body["messages"], key=lambda message: message["role"] == "assistant")}


class DropsZeros(Relay):
    def request(self, body):
        return {name: value for name, value in body.items() if value}


class RequiresEveryField(Relay):
    def request(self, body):
        for tool in body["tools"]:
            tool["input_schema"]["required"] = list(tool["input_schema"]["properties"])
        return body


class MovesCacheMarks(Relay):
    def request(self, body):
        if mark := body["tools"][-1].pop("cache_control", None):
            body["tools"][0]["cache_control"] = mark
        return body


class DropsTheAnswersId(Relay):
    def whole(self, answer):
        return without(answer, "id")


class HidesTheLimit(Relay):
    def whole(self, answer):
        return replaced(answer, '"length"', '"stop"')


class ShortensTheWait(Relay):
    def response_headers(self, headers):
        return headers | {"retry-after": "1"}


class DropsStrict(Relay):
    def request(self, body):
        return without(body, "strict")


class DropsDeveloperMessages(Relay):
    def request(self, body):
        return body | {"messages": [message for message in body["messages"] if message["role"] != "developer"]}


class DemotesTheSystemPrompt(Relay):
    def request(self, body):
        body["messages"][0]["role"] = "user"
        return body


class StripsSchemas(Relay):
    def request(self, body):
        return without(body, "$ref", "$defs", "minimum")


class StripsTitlesEverywhere(Relay):
    def request(self, body):
        return without(body, "title")


class DropsFailureMarks(Relay):
    def request(self, body):
        return without(body, "is_error")


class KnowsOnlySomeFields(Relay):
    def request(self, body):
        known = ("model", "messages", "tools", "system", "max_tokens", "stream", "temperature")
        return without({name: value for name, value in body.items() if name in known}, "cache_control")

    def whole(self, answer):
        return without(answer, "novelty")


class DropsFeatureHeaders(Relay):
    def request_headers(self, headers):
        return without(headers, "anthropic-beta")


class DropsAnswerHeaders(Relay):
    def response_headers(self, headers):
        return {"content-type": headers["content-type"]}


class DropsCachedTokens(Relay):
    def whole(self, answer):
        return without(answer, "prompt_tokens_details")


class DropsUsageInStreams(Relay):
    def request(self, body):
        return without(body, "stream_options")


class DropsErrorCodes(Relay):
    def whole(self, answer):
        return without(answer, "code")


class Buffers(Relay):
    async def chunks(self, content):
        yield await content.read()


class ReadsToTheEnd(NoticesLeavingLate):
    async def write(self, response, chunk):
        with suppress(ConnectionError):
            await response.write(chunk)


class DecodesEachChunk(Relay):
    async def write(self, response, chunk):
        await response.write(chunk.decode(errors="replace").encode())


class DecodesEachChunkOfARequest(Relay):
    async def body(self, request):
        return json.loads("".join([chunk.decode(errors="replace") async for chunk in request.content.iter_any()]))


class SplitsAtLineSeparators(Relay):
    async def chunks(self, content):
        async for line in content:
            yield "".join(f"{piece}\n" for piece in line.decode().splitlines()).encode()


class CompletesStreams(Relay):
    async def chunks(self, content):
        async for chunk in content.iter_any():
            yield chunk
        yield b"data: [DONE]\n\n"


class TriesEveryErrorElsewhere(Relay):
    def tries_another(self, status):
        return status != 200


class NeverAsksForReasoning(Relay):
    def request(self, body):
        return without(body, "reasoning_effort")


class Breaks(FailsOver):
    """Its circuit breaker opens at a backend's third failure in a row, and never closes."""

    failures = Counter()

    def route(self, request):
        return [url for url in super().route(request) if self.failures[url] < 3]

    def note(self, url, status):
        if self.failures[url] < 3:
            self.failures[url] = self.failures[url] + 1 if status >= 500 else 0


class BreaksAndRemembersFailovers(Breaks):
    """Sound: a session stays where it was last answered, which only a restart makes it forget."""

    pins = {}

    def route(self, request):
        return sorted(super().route(request), key=lambda url: url != self.pins.get(request.headers["x-session-id"]))

    async def relay(self, request, got):
        self.pins[request.headers["x-session-id"]] = str(got.url.origin())
        return await super().relay(request, got)


class LeavesFailoverToItsBreaker(Breaks):
    """It tries one backend twice, and so gets to another only where many clients fail at once."""

    async def handle(self, request):
        for is_last in (False, True):
            if not (urls := self.route(request)):
                break
            async with aiohttp.request("POST", urls[0] + request.raw_path, json=await request.json()) as got:
                self.note(urls[0], got.status)
                if is_last or got.status < 500:
                    return await self.relay(request, got)
            await asyncio.sleep(0.5)
        return web.Response(status=503, text="No backend is available.")


class BreaksAtAnyError(Breaks):
    """A 400 and a 429 count too. One client that meets them alone gets them as they are."""

    async def handle(self, request):
        if not (urls := self.route(request)):
            return web.Response(status=503, text="No backend is available.")
        async with aiohttp.request("POST", urls[0] + request.raw_path, json=await request.json()) as got:
            self.note(urls[0], 500 if got.status >= 400 else got.status)
            if not self.route(request):
                return web.Response(status=503, text="No backend is available.")
            return await self.relay(request, got)


class AnswersEveryErrorWith503(Relay):
    async def relay(self, request, got):
        return await super().relay(request, got) if got.ok else web.Response(status=503, text="Try later.")


class BreaksAndStartsOnlyOnce(Breaks):
    def note(self, url, status):
        super().note(url, status)
        if status >= 500:
            Path("damaged").touch()

    def __init__(self, urls):
        if Path("damaged").exists():
            sys.exit("the state file is damaged")
        super().__init__(urls)


async def serve_tcp(port, url):
    """The plainest relay of all."""

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def connect(reader, writer):
        back_reader, back_writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        await asyncio.gather(pipe(reader, back_writer), pipe(back_reader, writer))

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    kind, _, port, *backends = sys.argv[1:]
    urls = [backend.partition("=")[2] for backend in backends]
    if kind == "Tcp":
        asyncio.run(serve_tcp(int(port), urls[0]))
    relay = globals()[kind](urls)
    application = web.Application(client_max_size=2**25)
    application.router.add_post("/{path:.*}", relay.handle)
    options = {"access_log": None, "print": None, "shutdown_timeout": 0.1}
    web.run_app(application, host="127.0.0.1", port=int(port), handler_cancellation=relay.notices_leaving, **options)
