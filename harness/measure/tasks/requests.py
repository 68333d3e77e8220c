"""Turns a program's request into the one that its arm is sent."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, urlencode

from harness.measure.client import ArmClient, ArmRequest
from harness.measure.tasks.marks import add_mark
from harness.policy import Api, credentials_in
from harness.providers.parts import Json, dig, json_bytes, mapping
from harness.proxy.bodies import json_object
from harness.proxy.endpoints import Found, key_header

_OF_ONE_HOP = frozenset(
    (
        *("host", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
        *("content-length", "content-encoding", "accept-encoding", "proxy-authorization", "cookie", "set-cookie"),
    )
)


class Incoming(NamedTuple):
    """A program's request."""

    api: Api
    method: str
    found: Found
    query: list[tuple[str, str]]
    headers: dict[str, str]
    data: bytes
    """The body, decompressed."""

    def body(self) -> Json:
        """Parses the body anew, so that the caller may change it. Raises `UnservedError`."""
        return json_object(self.data, self.api, must_be_read=True)


class Outgoing(NamedTuple):
    request: ArmRequest
    adds_usage: bool
    """Whether its stream will end in counts that the program did not ask for."""


def end_to_end(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that a relay passes on. Their names must be in lower case."""
    return {name: value for name, value in headers.items() if name not in _OF_ONE_HOP and value.isprintable()}


def for_the_arm(incoming: Incoming, client: ArmClient, mark: str) -> Outgoing:
    """Raises `UnservedError`."""
    api = incoming.api
    endpoint = incoming.found.endpoint
    credentials = credentials_in(incoming.headers)
    headers = {name: value for name, value in end_to_end(incoming.headers).items() if name not in credentials}
    headers |= key_header(api, client.key)
    # A request for embeddings or an image keeps its model, since the arm's could not serve it.
    takes_the_model = endpoint.has_history or endpoint.has_a_turns_model
    path = _path(incoming, client.arm.model if takes_the_model else "")
    request = ArmRequest(api, path, headers, incoming.data, incoming.method, endpoint.is_billed)
    if not takes_the_model:
        return Outgoing(request, adds_usage=False)
    body = incoming.body()
    if api != "gemini":
        body["model"] = client.arm.model
    if endpoint.is_billed:
        add_mark(api, body, mark)
    is_chat_stream = endpoint.is_billed and api == "openai-chat" and bool(body.get("stream"))
    adds_usage = is_chat_stream and not dig(body, "stream_options", "include_usage")
    if adds_usage:
        body["stream_options"] = mapping(body, "stream_options") | {"include_usage": True}
    if endpoint.kind == "turn":
        body |= client.more_fields
    headers |= {"content-type": "application/json"}
    return Outgoing(request._replace(headers=headers, data=json_bytes(body)), adds_usage)


def _path(incoming: Incoming, model: str) -> str:
    """Gemini names its model in the path, and takes a key in the query too."""
    match = incoming.found.path
    path = match.string
    if model and match.groupdict().get("model"):
        path = path[: match.start("model")] + model + path[match.end("model") :]
    query = urlencode([(name, value) for name, value in incoming.query if name != "key"])
    return quote(path, "/:=") + (f"?{query}" if query else "")
