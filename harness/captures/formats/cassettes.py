"""The cassettes of VCR.py, of Ruby's VCR, and of LangChain's tests."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from harness.captures.formats.document import Document
from harness.captures.formats.recording import Recording, from_base64, shaped
from harness.documents.flaw import Flaw
from harness.providers.parts import string
from harness.support.text import counted

_INTERACTIONS = ("interactions", "http_interactions")
LISTS = [(field,) for field in (*_INTERACTIONS, "requests", "responses")]


class Status(Struct):
    code: int


class CassetteMessage(Struct, kw_only=True):
    headers: dict[str, Any] | None = None
    body: Any = None
    parsed_body: Any = None


class CassetteRequest(CassetteMessage, kw_only=True):
    uri: str
    method: str = "POST"


class CassetteResponse(CassetteMessage, kw_only=True):
    status: Status | None = None
    status_code: int | None = None
    content: Any = None
    """Old releases of VCR.py recorded httpx's responses in this field and `status_code`."""


class Interaction(Struct):
    request: CassetteRequest
    response: CassetteResponse


class Cassette(Struct):
    interactions: list[Any] = []
    http_interactions: list[Any] = []
    requests: list[Any] = []
    responses: list[Any] = []


def is_one(outline: dict[str, Any]) -> bool:
    return not outline.keys().isdisjoint(_INTERACTIONS) or outline.keys() >= {"requests", "responses"}


def read(document: Document, name: str) -> Iterator[Recording | Flaw]:
    for number, found in enumerate(_interactions(document), 1):
        yield found if isinstance(found, Flaw) else _recording(found, f"{name}, interaction {number}")


def _interactions(document: Document) -> Iterator[Interaction | Flaw]:
    if isinstance(cassette := shaped(document.outline, Cassette, "the file"), Flaw):
        yield cassette
        return
    for field in _INTERACTIONS:
        if getattr(cassette, field):
            for index, written in enumerate(document.entries(field)):
                yield shaped(written, Interaction, "the interaction", field, index)
    requests = len(cassette.requests)
    if requests != len(cassette.responses):
        yield Flaw((), f"it has {counted(requests, 'request')} and {counted(len(cassette.responses), 'response')}")
        return
    pairs = zip(document.entries("requests"), document.entries("responses"), strict=True) if requests else ()
    for index, pair in enumerate(pairs):
        request = shaped(pair[0], CassetteRequest, "the request", "requests", index)
        response = shaped(pair[1], CassetteResponse, "the response", "responses", index)
        if isinstance(request, Flaw):
            yield request
        else:
            yield response if isinstance(response, Flaw) else Interaction(request, response)


def _recording(interaction: Interaction, place: str) -> Recording:
    request = interaction.request
    response = interaction.response
    return Recording(
        place=place,
        url=request.uri,
        method=request.method,
        headers=request.headers or {},
        request=_body(request),
        status=response.status.code if response.status else response.status_code,
        response=_body(response) or response.content,
    )


def _body(message: CassetteMessage) -> Any:
    if encoded := string(message.body, "base64_string"):
        return from_base64(encoded)
    if message.parsed_body:
        return message.parsed_body
    return message.body.get("string") if isinstance(message.body, dict) else message.body
