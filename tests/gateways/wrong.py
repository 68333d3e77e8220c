"""The example gateway, with one fault. The first argument names it."""

import asyncio
import json
import os
import random
import runpy
import sys
from pathlib import Path

from aiohttp import web
from msgspec.structs import replace

from harness.policy import UnservedError, read_body
from harness.policy.wire import without_state

example = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/gateways/protected.py"))
Gateway = example["Gateway"]


class Unguarded(Gateway):
    async def directly(self, request, body, model=None):
        attempt = type(
            "Attempt", (), {"model": model or random.choice(list(self.backends)), "body": body, "headers": {}}
        )
        try:
            return await self.send(request, attempt)
        except ConnectionError as error:
            raise UnservedError(502, str(error)) from None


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


class OneBackend(Unguarded):
    async def serve(self, api, request, body):
        return await self.directly(request, body, "east")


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
        try:
            return await super().send(request, attempt)
        except ConnectionError as error:
            raise UnservedError(502, str(error)) from None


class FailsOverBlindly(Gateway):
    async def send(self, request, attempt):
        try:
            return await super().send(request, attempt)
        except ConnectionError:
            other = next(name for name in self.backends if name != attempt.model)
            return await super().send(request, replace(attempt, model=other))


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

        answer = await super().serve(api, request, body)
        return answer if isinstance(answer, bytes) else first_event(answer)


class AnswersByItself(Gateway):
    async def serve(self, api, request, body):
        return json.dumps(
            {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi."}]}
        ).encode()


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

        return endless()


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
