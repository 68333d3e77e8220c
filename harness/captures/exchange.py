"""What a recording means: its API, its ids, the model that it went to, and how it ended."""

import codecs
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from harness.captures.answers import answer_in
from harness.captures.compression import unpacked_body
from harness.captures.endpoints import api_of, is_other_conversation
from harness.captures.formats.recording import Recording
from harness.captures.privacy import Scrubber
from harness.documents.encoding import UnreadableError
from harness.policy import BodyError, Identity, Usage, read_body, read_identity
from harness.providers.events import events_in
from harness.providers.parts import Api, Json, string

_ADDRESS = re.compile(r"(?:\w+://(?:[^/]*@)?(?P<host>[^/]*))?(?P<path>[^?#]*)")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_REFUSALS = (400, 404, 422)
"""The statuses with which providers refuse a history. Any other failure says nothing about it."""


class SkippedError(Exception):
    """Says why a recording cannot be a step."""

    def __init__(self, reason: str, *, may_hide_incident: bool = True) -> None:
        super().__init__(reason)
        self.may_hide_incident = may_hide_incident


@dataclass(slots=True, kw_only=True, eq=False)
class CapturedExchange:
    """One request and its response, with their bodies and ids scrubbed."""

    place: str
    api: Api
    identity: Identity
    body: Json
    response: Json | None
    status: int | None
    """None if the capture does not show how it ended."""
    host: str
    asked: str
    """The model that the capture names, or else the one that the request names."""
    served: str
    """The model that the capture or the response names, if either does."""
    requested: str
    """The model that the request itself names."""
    usage: Usage | None
    time: float | None
    model: str = ""
    """The name in the corpus of the model that it went to."""
    may_be_alias: bool = False

    @property
    def succeeded(self) -> bool:
        """An exchange without a status succeeded if a later request repeats its response."""
        return 200 <= self.status < 300 if self.status else self.response is not None

    @property
    def was_refused(self) -> bool:
        return self.status in _REFUSALS


def exchange_of(recording: Recording, scrubber: Scrubber) -> CapturedExchange:
    address = _ADDRESS.match(recording.url)
    assert address
    path = unquote(address["path"]).rstrip("/")
    body = _parsed(recording.request)
    fields = _fields_of(body, recording)
    api = recording.api or api_of(path, fields)
    if not api or recording.method.upper() != "POST":
        # The status 101 opens a WebSocket, which may carry a conversation.
        may_converse = recording.status == 101 if api else is_other_conversation(path, fields)
        raise SkippedError("not a request to one of the four APIs", may_hide_incident=may_converse)
    if not isinstance(body, dict):
        raise SkippedError("its body is not a JSON object" if recording.request else "its body was not captured")
    response, served, status, usage = answer_in(api, _parsed(recording.response), recording.status)
    requested = string(body, "model").strip() or _model_in_path(path)
    asked = requested
    if recording.model.strip():
        asked = served = recording.model.strip()
    if not (asked or served):
        raise SkippedError("it names no model")
    # Code Assist wraps the body.
    inner = body["request"] if api == "gemini" and isinstance(body.get("request"), dict) else body
    response = response if status and status < 300 else None
    try:
        stored_ids = read_body(api, inner).stored_ids
        scrubbed_body = scrubber.request(inner, stored_ids)
        scrubbed_response = scrubber.response(response) if response else None
    except BodyError as error:
        raise SkippedError(f"malformed {api} body: {error.field} {error.problem}") from None
    except RecursionError:
        raise SkippedError("its body is nested too deeply") from None
    headers = {name: string(value, 0) or string(value) for name, value in recording.headers.items()}
    return CapturedExchange(
        place=recording.place,
        api=api,
        identity=scrubber.identity(read_identity(api, headers, body)),
        body=scrubbed_body,
        response=scrubbed_response,
        status=status,
        host=(address["host"] or "").lower(),
        asked=asked,
        served=served,
        requested=requested,
        usage=usage,
        time=recording.time,
    )


def _model_in_path(path: str) -> str:
    names = _MODEL_IN_PATH.findall(path)
    return names[-1] if names else ""


def _fields_of(body: Any, recording: Recording) -> Json | None:
    """None if the body is missing or damaged. One that is no JSON object, such as a form, has no fields."""
    if body is None or not recording.request:
        return None
    return body if isinstance(body, dict) else {}


def _parsed(body: Any) -> Any:
    """JSON, or a list of events. None for anything else."""
    with suppress(ValueError, TypeError, RecursionError, UnreadableError):
        if not isinstance(body, str | bytes):
            # YAML has dates, and keys that are not text.
            body = json.dumps(body, default=str)
        data = unpacked_body(body.encode(errors="replace") if isinstance(body, str) else body)
        data = data.removeprefix(codecs.BOM_UTF8)
        if data.lstrip().startswith((b"{", b"[")):
            return json.loads(data, parse_constant=lambda _: None)
        return events_in(data + b"\n\n")
    return None
