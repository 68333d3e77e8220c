"""A real Router with the callback, in front of fake backends that can also stream."""

import json
import threading

import litellm

from harness.targets._litellm.backends import Backends, reply
from harness.targets._litellm.callbacks import Proposer

CHAT, RESPONSES, ANTHROPIC = APIS = ("openai-chat", "openai-responses", "anthropic-messages")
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


def events(request):
    """Those up to the first text, and the rest."""
    whole = reply(request)
    if request.api == CHAT:
        chunk = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": whole["model"]}
        start = {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Done"}}]}
        return [start], [{**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}]
    if request.api == RESPONSES:
        place = {"item_id": "m", "output_index": 0, "content_index": 0}
        return [
            {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
            {"type": "response.output_text.delta", "delta": "Done", **place},
        ], [{"type": "response.completed", "response": whole}]
    return [
        {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Done"}},
    ], [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 1}},
        {"type": "message_stop"},
    ]


class StreamingBackends(Backends):
    def __init__(self):
        super().__init__()
        self.may_finish = threading.Event()
        self.may_finish.set()
        self.breaking = set()

    def answer(self, request, client):
        if not request.body.get("stream") or request.model in self.failing:
            super().answer(request, client)
            return
        client.send_response(200)
        client.send_header("content-type", "text/event-stream")
        client.end_headers()
        start, rest = events(request)
        if request.model in self.breaking:
            rest = [{"type": "error", "error": {"type": "overloaded_error", "code": 500, "message": "Overloaded."}}]
        for part in (start, rest):
            for event in part:
                name = f"event: {event['type']}\n" if request.api != CHAT else ""
                client.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            self.may_finish.wait(60)


class Gateway:
    """The group `main` has small and large, and `backup` has spare."""

    def __init__(self, api, backends, callback, *, provider=None, **settings):
        self.api, self.backends, self._proposal = api, backends, ""
        deployments = [
            {
                "model_name": group,
                "litellm_params": backends.deployment(name, provider or api),
                "model_info": {"id": name, "supports_assistant_prefill": True},
            }
            for group, name in (("main", "small"), ("main", "large"), ("backup", "spare"))
        ]
        self.router = litellm.Router(deployments, **{"num_retries": 0, "disable_cooldowns": True, **settings})
        self.use(callback)

    def use(self, callback):
        for name in ("callbacks", "success_callback", "_async_success_callback"):
            getattr(litellm, name).clear()
        litellm.callbacks += [callback, Proposer(lambda name: (self.tried.count(name), name != self._proposal))]

    @property
    def tried(self):
        """By the last request."""
        return [request.model for request in self.backends.received]

    async def send(self, history, proposal, *, model="main", session="s", **options):
        self._proposal, self.backends.received = proposal, []
        metadata = {"session_id": session} if session else {}
        if self.api == CHAT:
            return await self.router.acompletion(model=model, messages=history, metadata=metadata, **options)
        options |= {"model": model, "litellm_metadata": metadata}
        if self.api == RESPONSES:
            return await self.router.aresponses(input=history, **options)
        return await self.router.aanthropic_messages(messages=history, max_tokens=9, **options)
