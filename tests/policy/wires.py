"""A guard of either kind before scripted backends, on a clock that only its waits move."""

import asyncio
import json

from harness.policy import AsyncGuard, Reply, UnservedError

CHAT, RESPONSES, MESSAGES, GEMINI = "openai-chat", "openai-responses", "anthropic-messages", "gemini"
HELLO = {"role": "user", "content": "Hello."}
ASK = {
    CHAT: {"messages": [HELLO]},
    MESSAGES: {"messages": [HELLO]},
    RESPONSES: {"input": [HELLO]},
    GEMINI: {"contents": [{"role": "user", "parts": [{"text": "Hello."}]}]},
}
CALL = {"id": "call_9f8e7d6c5b4a", "type": "function", "function": {"name": "ls", "arguments": "{}"}}
RESULT = {"role": "tool", "tool_call_id": CALL["id"], "content": "ok"}
LOOP = [HELLO, {"role": "assistant", "tool_calls": [CALL]}, RESULT]


class Clock:
    def __init__(self):
        self.now, self.waits = 1_800_000_000.0, []

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.waits.append(seconds)
        self.now += seconds


def said(usage=None, **message):
    return {"choices": [{"message": {"role": "assistant", "content": "Done.", **message}}], "usage": usage}


def ok(payload=None):
    return Reply(status=200, body=json.dumps(payload or said()).encode())


def status(code, words="No.", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Reply(status=code, headers=headers, body=json.dumps({"error": {"message": words}}).encode())


def sse(*events):
    return [f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode() for event in events]


def streams(chunks):
    return lambda _: Reply(status=200, body=iter(chunks))


class Wires:
    """A backend is a reply, an exception, a function of the attempt, or a list of those whose last one repeats."""

    def __init__(self, door, models=("a", "b"), **options):
        self.clock = options.setdefault("clock", Clock())
        self.guard, self.sent = door(models, **options), []

    @property
    def asked(self):
        return "".join(attempt.model for attempt in self.sent)

    def serve(self, backends, body=None, api=CHAT, headers=None, **fields):
        """Returns the reply with its stream read into a list, or the error. `got` has what came before an error."""
        self.sent, self.got = [], []

        def send(attempt):
            answer = backends.get(attempt.model, ok())
            if isinstance(answer, list):
                answer = answer[min(self.asked.count(attempt.model), len(answer) - 1)]
            self.sent.append(attempt)
            if isinstance(answer, Exception):
                raise answer
            return answer(attempt) if callable(answer) else answer

        async def send_later(attempt):
            return send(attempt)

        async def serve_later():
            answer = await self.guard.serve(*request, send_later, **fields)
            if hasattr(stream := getattr(answer, "body", answer), "aclose"):
                async for piece in stream:
                    self.got.append(piece)
            return answer

        request = api, headers or {}, ASK[api] if body is None else body
        try:
            if isinstance(self.guard, AsyncGuard):
                return asyncio.run(serve_later())
            answer = self.guard.serve(*request, send, **fields)
            if hasattr(stream := getattr(answer, "body", answer), "close"):
                self.got.extend(stream)
        except (UnservedError, OSError) as error:
            return error
        return answer

    def open_loop(self, **fields):
        """On `a`. Returns the request with the call's result."""
        self.serve({"a": ok(said(tool_calls=[CALL]))}, proposal="a", **fields)
        return {"messages": list(LOOP)}
