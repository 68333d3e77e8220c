"""A real Router with the callback, in front of fake backends that can also stream."""

import asyncio
import json
import threading

import httpx
import litellm

from harness.targets._litellm.backends import EmulatedDeployments, deployment
from harness.targets._litellm.callbacks import Proposer

CHAT, RESPONSES, ANTHROPIC = APIS = ("openai-chat", "openai-responses", "anthropic-messages")
GEMINI = "gemini"
ASK = {"role": "user", "content": "Run the tests."}
ANSWER = {"role": "assistant", "content": "One fails."}
CALL = {"id": "c1", "type": "function", "function": {"name": "test", "arguments": "{}"}}
LOOP = {
    CHAT: [ASK, {"role": "assistant", "tool_calls": [CALL]}, {"role": "tool", "tool_call_id": "c1", "content": "ok"}],
    RESPONSES: [
        ASK,
        {"type": "function_call", "call_id": "c1", "name": "test", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": "ok"},
    ],
    ANTHROPIC: [
        ASK,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "test", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "ok"}]},
    ],
    GEMINI: [
        {"role": "user", "parts": [{"text": ASK["content"]}]},
        {"role": "model", "parts": [{"functionCall": {"name": "test", "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "test", "response": {"output": "ok"}}}]},
    ],
}


def reasoned(api, signature):
    """An answer with a block of reasoning, and the user's next message."""
    if api == RESPONSES:
        return [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature}, ANSWER, ASK]
    if api == CHAT:
        call = {**CALL, "extra_content": {"google": {"thought_signature": signature}}}
        return [{"role": "assistant", "tool_calls": [call]}, LOOP[CHAT][2], ANSWER, ASK]
    content = [{"type": "thinking", "thinking": "Hm.", "signature": signature}, {"type": "text", "text": "One fails."}]
    return [{"role": "assistant", "content": content}, ASK]


class StreamingBackends(EmulatedDeployments):
    def __init__(self):
        super().__init__()
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.server.before_event = self._before_event

    @property
    def received(self):
        return list(self.providers.journal)

    async def _before_event(self, number, response):
        """A stream waits once it has given its reasoning and the first of its text."""
        if (
            number
            and "Done" in json.dumps(response.payloads[number - 1])
            and "delta" in str(response.payloads[number - 1])
        ):
            await asyncio.to_thread(self.may_finish.wait, 60)


class Gateway:
    """The group `main` has small and large, and `backup` has spare."""

    def __init__(self, api, backends, callback, *, provider=None, **settings):
        self.api, self.backends, self._proposal = api, backends, ""
        deployments = [
            {
                "model_name": group,
                "litellm_params": deployment(backends.server.url(name), provider or api),
                "model_info": {"id": name, "supports_assistant_prefill": True},
            }
            for group, name in (("main", "small"), ("main", "large"), ("backup", "spare"))
        ]
        self.router = litellm.Router(deployments, **{"num_retries": 0, "disable_cooldowns": True, **settings})
        self.use(callback)

    def use(self, callback):
        for name in ("callbacks", "input_callback", "success_callback", "_async_success_callback"):
            getattr(litellm, name).clear()
        litellm.callbacks += [callback, Proposer(lambda name: (self.tried.count(name), name != self._proposal))]

    @property
    def tried(self):
        """By the last request."""
        return [request.backend for request in self.backends.received]

    async def send(self, history, proposal, *, model="main", session="s", metadata=(), **options):
        self._propose(proposal)
        metadata = ({"session_id": session} if session else {}) | dict(metadata)
        if self.api == CHAT:
            return await self.router.acompletion(model=model, messages=history, metadata=metadata, **options)
        options |= {"model": model, "litellm_metadata": metadata}
        if self.api == RESPONSES:
            return await self.router.aresponses(input=history, **options)
        return await self.router.aanthropic_messages(messages=history, max_tokens=9, **options)

    async def post(self, app, key, history, proposal, *, model="main", stream=False, **fields):
        """Through the proxy server's `app`, which must have this Router."""
        self._propose(proposal)
        method = "streamGenerateContent" if stream else "generateContent"
        common = {"model": model, "stream": stream}
        path, body = {
            CHAT: ("/v1/chat/completions", {**common, "messages": history}),
            RESPONSES: ("/v1/responses", {**common, "input": history}),
            ANTHROPIC: ("/v1/messages", {**common, "messages": history, "max_tokens": 9}),
            GEMINI: (f"/v1beta/models/{model}:{method}", {"contents": history}),
        }[self.api]
        headers = {"authorization": f"Bearer {key}", "x-litellm-session-id": "s"}
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as client:
            response = await client.post(path, json=body | fields, headers=headers)
        assert response.is_success, response.text

    def _propose(self, proposal):
        self._proposal = proposal
        self.backends.providers.journal.clear()
