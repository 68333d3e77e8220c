"""The ids in the requests that have no history, and in their answers: files, containers and conversations."""

from collections.abc import Mapping
from urllib.parse import parse_qs, urlsplit

from harness.policy.errors import BodyError
from harness.policy.wire import gemini, read_body, responses
from harness.policy.wire.access import Body, lenient
from harness.policy.wire.tables import IdFields, uploads_in

_ID_FIELDS: IdFields = {**responses.ID_FIELDS, **gemini.ID_FIELDS, "items": None}
"""A conversation's `items` are a history, and are read as one."""


def ids_named_in(body: Body) -> list[str]:
    """The ids of the stored state that the body asks for. Items that cannot be read raise `BodyError`."""
    try:
        in_items = read_body("openai-responses", {"input": body.get("items") or []}).stored_ids
    except BodyError as error:
        raise BodyError(("items", *error.path[1:]), error.problem) from None
    return [*(upload.value for upload in uploads_in(dict(body), _ID_FIELDS)), *in_items]


def ids_made_by(answer: object) -> list[str]:
    """The names of what an upload, or any other request that makes something, has made."""
    names = (lenient(answer, "id"), lenient(answer, "file", "name"), lenient(answer, "file", "uri"))
    return [name for name in names if name]


def upload_ids_in(headers: Mapping[str, str]) -> list[str]:
    """Gemini takes a file in two requests. The answer to the first names the URL of the second."""
    return parse_qs(urlsplit(headers.get("x-goog-upload-url", "")).query).get("upload_id", [])
