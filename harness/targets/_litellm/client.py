"""Plays one conversation's client. A corpus's ids and signatures are placeholders: a router can pin only real ones.

A placeholder that appears for the first time stands for what the gateway returned last, as the grader assumes too.
"""

import json
from functools import reduce
from operator import getitem
from typing import Any

from harness.policy import Api, Message, read_body
from harness.targets._events import Turn, WireRequest

# LiteLLM takes a body's fields as its own arguments, so any other could redirect the call.
_FIELDS = (
    *("messages", "input", "system", "instructions", "tools", "tool_choice", "max_tokens", "thinking", "reasoning"),
    *("include", "store", "previous_response_id", "conversation", "container", "thread", "prompt"),
)
_SECRETS = ("encrypted_content", "data", "signature")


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


class Client:
    def __init__(self) -> None:
        self._last: tuple[Api, str, dict[str, str]] | None = None
        self._real: dict[tuple[str, str], str] = {}
        self._placeholders: dict[str, str] = {}
        """By what a backend may receive: the token as it was minted, or as the gateway wrapped it."""

    def outgoing(self, request: WireRequest) -> dict[str, Any]:
        # Not deepcopy, which would keep a YAML alias's two places as one object.
        body: dict[str, Any] = json.loads(json.dumps(request.body))
        if body.get("previous_response_id"):
            self._fill(body, "previous_response_id", "resp_", request.api)
        for block in read_body(request.api, body).reasoning:
            parent: Any = reduce(getitem, block.path[:-1], body)  # type: ignore[arg-type]
            item = parent[block.path[-1]]
            if isinstance(item, str):
                self._fill(parent, str(block.path[-1]), "signed", request.api)
                continue
            self._fill(item, next(name for name in _SECRETS if item.get(name)), "signed", request.api)
            if isinstance(item.get("id"), str):
                self._fill(item, "id", "rs_", request.api)
        return body

    def heard(self, api: Api, serial: str, response: dict[str, Any]) -> None:
        """Notes how the gateway passed on each token of the backend's reply."""
        if api == "openai-responses":
            block = next(item for item in response["output"] if item["type"] == "reasoning")
            tokens = {"resp_": response["id"], "rs_": block["id"], "signed": block["encrypted_content"]}
        elif api == "anthropic-messages":
            tokens = {"signed": response["content"][0]["signature"]}
        else:
            tokens = {"signed": response["choices"][0]["message"]["thinking_blocks"][0]["signature"]}
        self._last = api, serial, tokens

    def restored(self, value: Any) -> Any:
        """What a backend received, in the corpus's terms."""
        if isinstance(value, dict):
            return {name: self.restored(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.restored, value))
        return self._placeholders.get(value, value) if isinstance(value, str) else value

    def _fill(self, parent: dict[str, Any], field: str, prefix: str, api: Api) -> None:
        key = prefix, parent[field]
        if key not in self._real:
            self._real[key] = self._token(prefix, parent[field], api)
        parent[field] = self._real[key]

    def _token(self, prefix: str, placeholder: str, api: Api) -> str:
        if self._last is None or self._last[0] != api or prefix not in self._last[2]:
            return placeholder
        _, serial, tokens = self._last
        minted, returned = prefix + serial, tokens[prefix]
        if minted in self._placeholders and minted in returned:
            # A reply has one block, and the corpus wants another: the same wrapping goes around a new value.
            other = f"{minted}x{len(self._real)}"
            minted, returned = other, returned.replace(minted, other)
        self._placeholders[minted] = self._placeholders[returned] = placeholder
        return returned
