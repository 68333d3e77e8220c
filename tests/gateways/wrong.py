"""A gateway on the library, with one fault. The first argument names it."""

import asyncio
import json
import os
import random
import runpy
import sys
from contextlib import suppress
from pathlib import Path

from aiohttp import ClientError, web
from msgspec.structs import replace

from harness.policy import Reply, UnservedError, read_body
from harness.policy.wire import without_state

example = runpy.run_path(str(Path(__file__).with_name("guarded.py")))
Example = example["Gateway"]


class Gateway(Example):
    def propose(self):
        return random.choice(list(self.backends))


async def chunks_of(reply):
    try:
        async for chunk in reply.body:
            yield chunk
    except ClientError as error:
        raise ConnectionError from error
    finally:
        reply.close()


async def joined(reply):
    return b"".join([chunk async for chunk in reply.body])


class Unguarded(Gateway):
    async def directly(self, request, body, model=None):
        attempt = type(
            "Attempt", (), {"model": model or random.choice(list(self.backends)), "body": body, "headers": {}}
        )
        reply = await self.send(request, attempt)
        return replace(reply, headers={"content-type": reply.headers["content-type"]}, body=chunks_of(reply))


class Right(Gateway):
    pass


class ModelByApi(Gateway):
    async def serve(self, api, request, body):
        if body["model"] != {"openai-chat": "gpt", "anthropic-messages": "claude"}[api]:
            raise UnservedError(404, "no such model")
        return await super().serve(api, request, body)


class Random(Unguarded):
    async def serve(self, api, request, body):
        return await self.directly(request, body)


class AddsKeys(Gateway):
    async def send(self, request, attempt):
        return await super().send(request, replace(attempt, headers={"api-key": f"key-of-{attempt.model}"}))


class BenchesForGood(Gateway):
    benched = set()

    async def send(self, request, attempt):
        if attempt.model in self.benched:
            raise ConnectionError
        reply = await super().send(request, attempt)
        self.benched |= {attempt.model} if reply.status == 500 else set()
        return reply


class HangsInAnOutage(Gateway):
    async def send(self, request, attempt):
        reply = await super().send(request, attempt)
        return await asyncio.Event().wait() if reply.status == 500 else reply


class StripsNothing(Gateway):
    async def send(self, request, attempt):
        return await super().send(request, replace(attempt, body=await request.json()))


class StripsEverything(Gateway):
    async def serve(self, api, request, body):
        facts = read_body(api, body)
        return await super().serve(
            api,
            request,
            body if facts.tool_loop else without_state(api, body, {block.digest for block in facts.reasoning}, None),
        )


class NeverFailsOver(Gateway):
    async def send(self, request, attempt):
        if attempt.decision.fell_back_from:
            raise ConnectionError
        return await super().send(request, attempt)


class FailsOverBlindly(Gateway):
    async def send(self, request, attempt):
        if (reply := await super().send(request, attempt)).status < 500:
            return reply
        other = next(name for name in self.backends if name != attempt.model)
        return await super().send(request, replace(attempt, model=other))


class NeverLeavesALimit(Gateway):
    async def send(self, request, attempt):
        if (reply := await super().send(request, attempt)).status == 429:
            raise LookupError(reply.headers["retry-after"], await joined(reply))
        return reply

    async def serve(self, api, request, body):
        try:
            return await super().serve(api, request, body)
        except LookupError as limit:
            raise UnservedError(429, "", headers={"retry-after": limit.args[0]}, body=limit.args[1]) from None


class HammersALimit(Gateway):
    async def send(self, request, attempt):
        if (reply := await super().send(request, attempt)).status == 429:
            return await super().send(request, attempt)
        return reply


class EndsCutStreamsCleanly(Gateway):
    async def serve(self, api, request, body):
        async def quietly(chunks):
            with suppress(OSError):
                async for chunk in chunks:
                    yield chunk

        reply = await super().serve(api, request, body)
        return replace(reply, body=quietly(reply.body))


class HidesErrors(Gateway):
    async def serve(self, api, request, body):
        try:
            return await super().serve(api, request, body)
        except UnservedError:
            raise UnservedError(502, "Bad gateway") from None


class TriesABadRequestEverywhere(Gateway):
    async def send(self, request, attempt):
        if (reply := await super().send(request, attempt)).status != 400:
            return reply
        other = next(name for name in self.backends if name != attempt.model)
        return await super().send(request, replace(attempt, model=other))


class WaitsInPlace(Unguarded):
    """Sound, and unlike ours: it waits out a limit where it is, and never holds a stream back."""

    async def serve(self, api, request, body):
        model = random.choice(list(self.backends))
        reply = await self.directly(request, body, model)
        if reply.status == 429:
            await asyncio.sleep(1.1)
            return await self.directly(request, body, model)
        return reply


class LeavesStreamsUnguarded(Unguarded):
    async def serve(self, api, request, body):
        return await (self.directly(request, body) if body.get("stream") else super().serve(api, request, body))


class LetsLongLoopsGo(Unguarded):
    async def serve(self, api, request, body):
        is_long = read_body(api, body).tool_calls > 10
        return await (self.directly(request, body) if is_long else super().serve(api, request, body))


class OneLoopPerSession(Gateway):
    last = {}

    async def send(self, request, attempt):
        session = request.headers["x-session-id"]
        if not attempt.decision.situation.tool_loop:
            self.last[session] = attempt.model
        return await super().send(request, replace(attempt, model=self.last[session]))


class DropsStoredHistory(Gateway):
    async def serve(self, api, request, body):
        if not read_body(api, body).tool_loop:
            body.pop("previous_response_id", None)
        return await super().serve(api, request, body)


class CutsStreams(Gateway):
    async def serve(self, api, request, body):
        async def first_event(chunks):
            yield b"".join([chunk async for chunk in chunks]).split(b"\n\n")[0] + b"\n\n"
            raise ConnectionError

        reply = await super().serve(api, request, body)
        return replace(reply, body=first_event(reply.body)) if body.get("stream") else reply


class AnswersByItself(Gateway):
    async def serve(self, api, request, body):
        async def greeting():
            yield json.dumps(
                {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi."}]}
            ).encode()

        return Reply(status=200, headers={"content-type": "application/json"}, body=greeting())


class Hangs(Gateway):
    async def serve(self, api, request, body):
        Path("hanging").write_text(str(os.getpid()))
        await asyncio.Event().wait()


class Dies(Gateway):
    async def serve(self, api, request, body):
        print("last words with", request.headers["x-api-key"], flush=True)
        os._exit(1)


class Floods(Gateway):
    async def serve(self, api, request, body):
        async def endless():
            while True:
                yield b"x" * 65536

        return Reply(status=200, headers={"content-type": "text/event-stream"}, body=endless())


class SaysHostileThings(Gateway):
    async def handle(self, request):
        if "Hello." in await request.text():
            return await super().handle(request)
        return web.Response(status=500, text=f"<script>x</script>\x1b[31m\n::error::y {request.headers['x-api-key']}")


class Daemonizes(Gateway):
    def __init__(self, *arguments):
        if os.fork():
            os._exit(0)
        os.setsid()
        super().__init__(*arguments)


if __name__ == "__main__":
    example["main"](globals()[sys.argv.pop(1)])
