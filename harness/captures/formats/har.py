"""HTTP archives, as browsers and proxies export them."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from harness.captures.formats.document import Document
from harness.captures.formats.recording import Recording, from_base64, seconds, shaped
from harness.documents.flaw import Flaw

ENTRIES = ("log", "entries")


class Header(Struct):
    name: str
    value: Any = ""


class Content(Struct):
    text: str | None = None
    encoding: str | None = None


class HarRequest(Struct, rename="camel"):
    url: str
    method: str = "POST"
    headers: list[Header] = []
    post_data: Content | None = None


class HarResponse(Struct):
    status: int | None = None
    content: Content | None = None


class HarEntry(Struct, rename="camel"):
    request: HarRequest
    response: HarResponse | None = None
    started_date_time: Any = None


class Log(Struct):
    entries: list[Any]


def read(document: Document, name: str) -> Iterator[Recording | Flaw]:
    if isinstance(log := shaped(document.outline["log"], Log, "the log", "log"), Flaw):
        yield log
        return
    for index, written in enumerate(document.entries(*ENTRIES)):
        entry = shaped(written, HarEntry, "the entry", *ENTRIES, index)
        yield entry if isinstance(entry, Flaw) else _recording(entry, f"{name}, entry {index + 1}")


def _recording(entry: HarEntry, place: str) -> Recording:
    request = entry.request
    response = entry.response or HarResponse()
    return Recording(
        place=place,
        url=request.url,
        method=request.method,
        headers={header.name: header.value for header in request.headers},
        request=_decoded(request.post_data),
        status=response.status,
        response=_decoded(response.content),
        time=seconds(entry.started_date_time),
    )


def _decoded(content: Content | None) -> str | bytes | None:
    if content and content.text and content.encoding == "base64":
        return from_base64(content.text)
    return content.text if content else None
