"""Claude on Amazon Bedrock: InvokeModel, its event stream, and CountTokens."""

import base64
import re
import struct
import zlib
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from harness.providers.emulator import Response
from harness.providers.limits import refused_betas
from harness.providers.parts import Backend, Json, RefusalError, dig, json_bytes, string
from harness.providers.platforms import claude
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import Unwrapped
from harness.providers.platforms.sigv4 import is_signed_with
from harness.providers.stored import count_tokens

_ENDPOINT = re.compile(r"/model/(?P<model>[^/]+)/(?P<action>invoke|invoke-with-response-stream|count-tokens)")
LACKED = claude.LACKED_BY_BOTH | {"web search"}
_MAX_BODY_BYTES = 25_000_000
_STRING_HEADER = 7

_VALIDATION = (400, "ValidationException")
_ERROR_BY_STATUS = {
    401: (403, "AccessDeniedException"),
    403: (403, "AccessDeniedException"),
    404: (404, "ResourceNotFoundException"),
    408: (408, "ModelTimeoutException"),
    424: (424, "ModelErrorException"),
    429: (429, "ThrottlingException"),
    500: (500, "InternalServerException"),
    503: (503, "ServiceUnavailableException"),
    529: (503, "ServiceUnavailableException"),
}
_EXCEPTION_BY_TYPE = {
    "invalid_request_error": "validationException",
    "rate_limit_error": "throttlingException",
    "api_error": "internalServerException",
    "overloaded_error": "serviceUnavailableException",
}


class Bedrock(Platform):
    PATHS = re.compile("/model/")

    def route(self) -> None:
        self.api = "anthropic-messages"
        endpoint = _ENDPOINT.fullmatch(self.request.raw_path)
        if not endpoint or self.request.method != "POST":
            raise self.unknown_path()
        if int(self.request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
            raise RefusalError("too-large", f"The body must have a length of at most {_MAX_BODY_BYTES} bytes.")
        self._model = unquote(endpoint["model"])
        self._action = endpoint["action"]
        if self._action == "count-tokens":
            self.handler = lambda body, _: {"inputTokens": count_tokens(self.api, body)["input_tokens"]}

    def has_key(self, key: str, data: bytes) -> bool:
        return self.request.has_bearer(key) or is_signed_with(key, self.request, data, ("bedrock",))

    def unwrap(self, body: Json) -> Unwrapped:
        body = self._for_the_model(body)
        stream = self._action == "invoke-with-response-stream"
        inner = claude.without_envelope(body) | {"model": self._model} | ({"stream": True} if stream else {})
        # Bedrock reads betas only from the body.
        headers = claude.headers_with(self.request.headers, body, claude.betas_in_body(body))
        return Unwrapped(body=inner, headers=headers, stream=stream)

    def check(self, body: Json, unwrapped: Unwrapped, backend: Backend) -> None:
        body = self._for_the_model(body)
        for name in ("model", "stream"):
            if name in body:
                message = f"Malformed input request: #: extraneous key [{name}] is not permitted"
                raise RefusalError("bedrock-extraneous-key", message)
        claude.check_version(body)
        if refused_betas(unwrapped.headers, backend):
            raise RefusalError("bedrock-beta", "invalid beta flag")
        claude.check_features(body, LACKED)
        if self._action == "count-tokens":
            _check_room_for_output(body)

    def wrap(self, response: Response) -> Response:
        if response.is_stream:
            return replace(response, payloads=[event for event in response.payloads if event.get("type") != "ping"])
        if response.status < 400:
            return response
        usual = _ERROR_BY_STATUS[500] if response.status >= 500 else _VALIDATION
        status, name = _ERROR_BY_STATUS.get(response.status, usual)
        headers = response.headers | {
            "x-amzn-ErrorType": f"{name}:http://internal.amazon.com/coral/com.amazon.bedrock/"
        }
        return Response(status, [{"message": string(response.payloads, 0, "error", "message")}], headers=headers)

    def frames(self, response: Response) -> tuple[str, list[bytes]]:
        return "application/vnd.amazon.eventstream", list(map(_frame_of, response.payloads))

    def _for_the_model(self, body: Json) -> Json:
        """A CountTokens request holds the body of an invocation, in base64."""
        if self._action != "count-tokens":
            return body
        try:
            return msgspec.json.decode(base64.b64decode(string(body, "input", "invokeModel", "body")), type=dict)
        except (ValueError, RecursionError):
            raise RefusalError("malformed", "input.invokeModel.body must be a JSON object in base64.") from None


def _check_room_for_output(body: Json) -> None:
    most = body.get("max_tokens")
    budget = dig(body, "thinking", "budget_tokens")
    if not isinstance(most, int) or (isinstance(budget, int) and most <= budget):
        raise RefusalError("bedrock-count", "max_tokens is required, and must be greater than thinking.budget_tokens.")


def _frame_of(event: Json) -> bytes:
    if event.get("type") == "error":
        name = _EXCEPTION_BY_TYPE.get(string(event, "error", "type"), "modelStreamErrorException")
        headers = {":message-type": "exception", ":exception-type": name}
        return _frame(headers, {"message": string(event, "error", "message")})
    headers = {":message-type": "event", ":event-type": "chunk"}
    return _frame(headers, {"bytes": base64.b64encode(json_bytes(event)).decode()})


def _frame(headers: dict[str, str], payload: Json) -> bytes:
    """Two lengths and their checksum, the headers, the payload, and the checksum of all that."""
    head = b""
    for name, value in (headers | {":content-type": "application/json"}).items():
        head += bytes([len(name)]) + name.encode() + struct.pack(">BH", _STRING_HEADER, len(value)) + value.encode()
    content = head + json_bytes(payload)
    lengths = struct.pack(">II", len(content) + 16, len(head))
    return _with_checksum(_with_checksum(lengths) + content)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))
