"""The ids in the requests that have no history, and in their answers: files, batches, stores and the like."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlsplit

from harness.policy.errors import BodyError
from harness.policy.wire import Api, gemini, read_body, responses
from harness.policy.wire.access import lenient
from harness.policy.wire.tables import IdFields, upload, uploads_in

_ID_FIELDS: IdFields = {**responses.ID_FIELDS, **gemini.ID_FIELDS, "input_file_id": upload, "items": None}
"""A conversation's `items` are a history, and are read as one."""
_MADE = (("id",), ("file", "name"), ("file", "uri"), ("output_file_id",), ("error_file_id",))
_MADE_BY_GEMINI = (("name",), ("response", "responsesFile"), ("metadata", "output", "responsesFile"))


def stored_ids_in(body: Mapping[str, Any], api: Api | None = None) -> list[str]:
    """The ids of the stored state that a body asks for. One that cannot be read raises `BodyError`.

    With `api`, the body is a turn's. Otherwise it has no history, and is searched for the fields that hold ids.
    """
    if api:
        return list(read_body(api, body).stored_ids)
    try:
        in_items = read_body("openai-responses", {"input": body.get("items") or []}).stored_ids
    except BodyError as error:
        raise BodyError(("items", *error.path[1:]), error.problem) from None
    # The search passes over any `input`, which is a tool's own. The body's may be a list of messages.
    messages = [entry for entry in lenient(body, "input", kind=list) if isinstance(entry, dict)]
    return [*(found.value for found in uploads_in([dict(body), messages], _ID_FIELDS)), *in_items]


def ids_made_by(api: Api, answer: object) -> list[str]:
    """The names of what an upload, or any other request that makes something, has made. A batch makes its results."""
    names = [lenient(answer, *path) for path in _MADE]
    if api == "gemini":  # Elsewhere a name is the client's own choice, and could be another tenant's id.
        names += [lenient(answer, *path) for path in _MADE_BY_GEMINI]
    return [name for name in names if name]


def upload_ids_in(headers: Mapping[str, str]) -> list[str]:
    """Gemini takes a file in two requests. The answer to the first names the URL of the second."""
    return parse_qs(urlsplit(headers.get("x-goog-upload-url", "")).query).get("upload_id", [])
