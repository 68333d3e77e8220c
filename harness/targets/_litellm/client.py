"""Plays one conversation's client. A corpus's ids and signatures are placeholders: a router can pin only real ones.

A placeholder that appears for the first time stands for what the gateway returned last, as the grader assumes too.
"""

import json
from typing import Any

from harness.policy import Message
from harness.providers.apis import parts_of, reply_parts
from harness.providers.parts import Api, Json, of_kind
from harness.targets.events import Turn, WireRequest

# LiteLLM takes a body's fields as its own arguments, so any other could redirect the call.
_FIELDS = (
    *("messages", "input", "contents", "system", "instructions"),
    *("tools", "tool_choice", "max_tokens", "thinking", "reasoning"),
    *("include", "store", "previous_response_id", "conversation", "container", "thread", "prompt"),
)


def wire_request(turn: Turn) -> WireRequest:
    """Neutral messages go as Responses input, the one API that has `previous_response_id`."""
    request = turn.request or WireRequest(api="openai-responses", body={"input": list(map(_item, turn.messages))})
    body = {name: value for name, value in request.body.items() if name in _FIELDS}
    if turn.previous_response_id.strip():
        body["previous_response_id"] = turn.previous_response_id
    if request.api == "anthropic-messages":
        body.setdefault("max_tokens", 1024)
    return WireRequest(api=request.api, body=body)


def _item(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"type": "function_call_output", "call_id": message.tool_call_id, "output": message.text}
    if message.role == "assistant" and message.tool_call_id:
        arguments = json.dumps({"text": message.text})
        return {"type": "function_call", "call_id": message.tool_call_id, "name": "tool", "arguments": arguments}
    return {"role": message.role, "content": message.text}


class RouterClient:
    def __init__(self) -> None:
        self._last_api: Api | None = None
        self._minted: dict[str, str] = {}
        """The tokens of the last reply, as the backend made them."""
        self._returned: dict[str, str] = {}
        """The tokens of the last reply, as the gateway passed them on."""
        self._real: dict[str, str] = {}
        self._placeholders: dict[str, str] = {}
        """The placeholder for each token that a backend may receive: as it was minted, or as the gateway wrapped it."""

    def outgoing(self, request: WireRequest) -> Json:
        for part in parts_of(request.api, request.body):
            if part.kind == "reasoning" and not part.interim:
                self._fill("signature", part.token, request.api)
                self._fill("item", part.id if part.at == "reasoning" else "", request.api)
            elif part.kind == "held" and part.text == "previous_response_id":
                self._fill("response", part.token, request.api)
        body: Json = _swapped(request.body, self._real)
        return body

    def received(self, api: Api, minted: Json, returned: Json) -> None:
        """Notes how the gateway passed on each token of the backend's reply."""
        self._last_api = api
        self._minted = _tokens(api, minted)
        self._returned = _tokens(api, returned)

    def restored(self, received: Json) -> Json:
        """Puts the corpus's placeholders back in place of the real tokens."""
        body: Json = _swapped(received, self._placeholders)
        return body

    def _fill(self, name: str, placeholder: str, api: Api) -> None:
        if not placeholder or placeholder in self._real:
            return
        if self._last_api != api or not self._returned.get(name):
            self._real[placeholder] = placeholder
            return
        minted = self._minted[name]
        returned = self._returned[name]
        if minted in self._placeholders and minted in returned:
            # A reply has one block, and the corpus wants another: the same wrapping goes around a new value.
            other = f"{minted}x{len(self._real)}"
            returned = returned.replace(minted, other)
            minted = other
        self._placeholders[minted] = self._placeholders[returned] = placeholder
        self._real[placeholder] = returned


def _tokens(api: Api, whole: Json) -> dict[str, str]:
    blocks = [part for part in of_kind(reply_parts(api, whole), "reasoning") if part.token]
    return {"response": whole.get("id", "")} | ({"signature": blocks[0].token, "item": blocks[0].id} if blocks else {})


def _swapped(value: Any, table: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _swapped(inner, table) for name, inner in value.items()}
    if isinstance(value, list):
        return [_swapped(inner, table) for inner in value]
    return table.get(value, value) if isinstance(value, str) else value
