"""What a recording means: its API, its ids, the model that it went to, and how it ended."""

import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from harness.captures.formats import GZIP_MARK, Recording
from harness.captures.privacy import Scrubber
from harness.documents.limits import MAX_FILE_BYTES
from harness.policy import BodyError, Identity, read_body, read_identity
from harness.providers.apis import APIS, api_at
from harness.providers.events import events_in
from harness.providers.parts import Api, Json, dig, string

_CLAUDE_ON_VERTEX = (":rawPredict", ":streamRawPredict")
_ADDRESS = re.compile(r"(?:\w+://(?:[^/]*@)?(?P<host>[^/]*))?(?P<path>[^?#]*)")
_MODEL_IN_PATH = re.compile(r"/(?:models|deployments)/([^/:]+)")
_REFUSALS = (400, 404, 422)
"""The statuses with which providers refuse a history. Any other failure says nothing about it."""


class SkippedError(Exception):
    """Says why a recording cannot be a step."""


@dataclass(slots=True, kw_only=True, eq=False)
class Exchange:
    """Its bodies and ids have been scrubbed."""

    place: str
    api: Api
    identity: Identity
    body: Json
    response: Json | None
    status: int
    host: str
    asked: str
    served: str
    """The model that the capture or the response names, if either does."""
    time: float | None
    model: str = ""
    """The name in the corpus of the model that it went to."""

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def was_refused(self) -> bool:
        return self.status in _REFUSALS


def exchange_of(recording: Recording, scrubber: Scrubber) -> Exchange:
    address = _ADDRESS.match(recording.url)
    assert address
    path = unquote(address["path"]).rstrip("/")
    api = recording.api or ("anthropic-messages" if path.endswith(_CLAUDE_ON_VERTEX) else api_at(path))
    if not api or recording.method.upper() != "POST":
        raise SkippedError("not a request to one of the four APIs")
    body = _parsed(recording.request)
    if not isinstance(body, dict):
        raise SkippedError("its body is not a JSON object" if recording.request else "its body was not captured")
    payloads, response = _answer(api, _parsed(recording.response))
    asked = string(body, "model").strip() or "".join(_MODEL_IN_PATH.findall(path)[-1:])
    served = next(filter(None, map(_model_in, payloads)), "")
    if recording.model.strip():
        asked = served = recording.model.strip()
    if not (asked or served):
        raise SkippedError("it names no model")
    status = _status(recording.status, payloads)
    try:
        read_body(api, body)
        scrubbed = scrubber.request(body), scrubber.response(response) if response and status < 300 else None
    except BodyError as error:
        raise SkippedError(f"malformed {api} body: {error.field} {error.problem}") from None
    except RecursionError:
        raise SkippedError("its body is nested too deeply") from None
    headers = {name: string(value, 0) or string(value) for name, value in recording.headers.items()}
    return Exchange(
        place=recording.place,
        api=api,
        identity=scrubber.identity(read_identity(api, headers, body)),
        body=scrubbed[0],
        response=scrubbed[1],
        status=status,
        host=(address["host"] or "").lower(),
        asked=asked,
        served=served,
        time=recording.time,
    )


def _parsed(body: Any) -> Any:
    """JSON, or a list of events. None for anything else."""
    with suppress(ValueError, TypeError, RecursionError, zlib.error):
        if not isinstance(body, str | bytes):
            # YAML has dates, and keys that are not text.
            body = json.dumps(body, default=str)
        data = body.encode(errors="replace") if isinstance(body, str) else body
        if data.startswith(GZIP_MARK):
            data = zlib.decompressobj(wbits=31).decompress(data, MAX_FILE_BYTES)
        if data.lstrip().startswith((b"{", b"[")):
            return json.loads(data, parse_constant=lambda _: None)
        return events_in(data + b"\n\n")
    return None


def _answer(api: Api, parsed: Any) -> tuple[list[Json], Json | None]:
    """The payloads, and the whole response if they add up to one."""
    if isinstance(parsed, dict):
        return [parsed], parsed if APIS[api].returned(parsed) else None
    events = [event for event in parsed or () if isinstance(event, dict)]
    return events, APIS[api].assemble(events)


def _model_in(payload: Json) -> str:
    places = (("model",), ("modelVersion",), ("message", "model"), ("response", "model"))
    return next(filter(None, (string(payload, *place).strip() for place in places)), "")


def _status(captured: int | None, payloads: list[Json]) -> int:
    """A stream that began with 200 can end in an error, and a log may hold only the error's body."""
    failed = [one for one in payloads if one.get("error") or one.get("type") in ("error", "response.failed")]
    if captured is not None and not (failed and 200 <= captured < 300):
        return captured
    if not failed:
        return 200
    error = failed[0].get("error")
    return 400 if dig(error, "code") == 400 or dig(error, "type") == "invalid_request_error" else 500
