"""The cassettes of VCR.py, of Ruby's VCR, and of LangChain's tests."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from harness.captures.formats.recording import Recording, from_base64, shaped
from harness.documents.flaw import Flaw
from harness.providers.parts import string
from harness.support.text import counted

_LISTS = ("interactions", "http_interactions")


class Status(Struct):
    code: int


class Message(Struct, kw_only=True):
    headers: dict[str, Any] | None = None
    body: Any = None
    parsed_body: Any = None


class Request(Message, kw_only=True):
    uri: str
    method: str = "POST"


class Response(Message, kw_only=True):
    status: Status | None = None
    status_code: int | None = None
    content: Any = None
    """With `status_code`, how old releases recorded httpx."""


class Interaction(Struct):
    request: Request
    response: Response


class Cassette(Struct):
    interactions: list[Any] = []
    http_interactions: list[Any] = []
    requests: list[Any] = []
    responses: list[Any] = []


def is_one(document: dict[str, Any]) -> bool:
    return not document.keys().isdisjoint(_LISTS) or document.keys() >= {"requests", "responses"}


def read(document: dict[str, Any], name: str) -> Iterator[Recording | Flaw]:
    for number, found in enumerate(_interactions(document), 1):
        yield found if isinstance(found, Flaw) else _recording(found, f"{name}, interaction {number}")


def _interactions(document: dict[str, Any]) -> Iterator[Interaction | Flaw]:
    if isinstance(cassette := shaped(document, Cassette, "the file"), Flaw):
        yield cassette
        return
    for field in _LISTS:
        for index, written in enumerate(getattr(cassette, field)):
            yield shaped(written, Interaction, "the interaction", field, index)
    requests, responses = cassette.requests, cassette.responses
    if len(requests) != len(responses):
        yield Flaw((), f"it has {counted(len(requests), 'request')} and {counted(len(responses), 'response')}")
        return
    for index, pair in enumerate(zip(requests, responses, strict=True)):
        request = shaped(pair[0], Request, "the request", "requests", index)
        response = shaped(pair[1], Response, "the response", "responses", index)
        if isinstance(request, Flaw):
            yield request
        else:
            yield response if isinstance(response, Flaw) else Interaction(request, response)


def _recording(interaction: Interaction, place: str) -> Recording:
    request, response = interaction.request, interaction.response
    return Recording(
        place=place,
        url=request.uri,
        method=request.method,
        headers=request.headers or {},
        request=_body(request),
        status=response.status.code if response.status else response.status_code,
        response=_body(response) or response.content,
    )


def _body(message: Message) -> Any:
    if encoded := string(message.body, "base64_string"):
        return from_base64(encoded)
    return message.parsed_body or (message.body.get("string") if isinstance(message.body, dict) else message.body)
