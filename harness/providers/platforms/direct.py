"""The API's own host. Each cloud overrides what it does otherwise."""

import re

from harness.providers.apis import APIS, api_at
from harness.providers.emulator import Response
from harness.providers.parts import Api, Backend, Json, RefusalError, json_bytes
from harness.providers.platforms.request import PlatformRequest, Unwrapped
from harness.providers.platforms.sigv4 import is_signed_with
from harness.providers.stored import Handler, endpoint_at

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_GEMINIS_MODEL = re.compile(r"/models/(.+):\w+$")
_PLAIN_PATHS_OF_AWS = ("/anthropic/", "/openai/v1/")
_PLAIN_SERVICES_OF_AWS = ("bedrock", "bedrock-mantle")


class Platform:
    """An instance serves one request."""

    PATHS: re.Pattern[str]

    def __init__(self, request: PlatformRequest) -> None:
        self.request = request
        self.api: Api = "openai-chat"
        """Until the path is read, errors have the shape that most clients know."""
        self.handler: Handler | None = None
        """Set for an endpoint that calls no model, such as counting tokens."""

    def route(self) -> None:
        """Sets `api` and `handler`, or refuses the path."""
        request = self.request
        api: Api | None
        if endpoint := endpoint_at(request.method, request.path, request.query):
            api, self.handler = endpoint
        else:
            api = api_at(request.path)
        self.api = api or self.api
        if api is None or not (self.handler or request.method == "POST"):
            raise self.unknown_path()

    @property
    def model_in_path(self) -> str:
        found = _GEMINIS_MODEL.search(self.request.path) if self.api == "gemini" else None
        return found[1] if found else ""

    def unknown_path(self) -> RefusalError:
        message = f"No such endpoint: {self.request.method} {self.request.path[:200]}"
        return RefusalError("unknown-path", message, status=404)

    def has_key(self, key: str, data: bytes) -> bool:
        headers = self.request.headers
        given = [headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS]
        return key in (*given, self.request.query.get("key")) or self.is_signed_for_aws(key, data)

    def is_signed_for_aws(self, key: str, data: bytes) -> bool:
        """AWS also serves the plain APIs, under paths that other hosts have too."""
        is_on_aws = self.request.path.startswith(_PLAIN_PATHS_OF_AWS)
        return is_on_aws and is_signed_with(key, self.request, data, _PLAIN_SERVICES_OF_AWS)

    def unwrap(self, body: Json) -> Unwrapped:
        if self.api == "gemini":
            stream = self.request.path.endswith(":streamGenerateContent")
        else:
            stream = body.get("stream") is True
        return Unwrapped(body=body, headers=self.request.headers, stream=stream)

    def check(self, body: Json, unwrapped: Unwrapped, backend: Backend) -> None:
        """Refuses what the API's own host would take. `body` is still in its envelope."""

    def refuse(self, refusal: RefusalError) -> Response:
        return self.wrap(Response(refusal.status, [APIS[self.api].error(refusal, "openai")]))

    def wrap(self, response: Response) -> Response:
        """The API's response, with the platform's errors."""
        return response

    def body_of(self, response: Response) -> bytes:
        """The body of a response that is not a stream."""
        return json_bytes(response.payloads[0])

    def frames(self, response: Response) -> tuple[str, list[bytes]]:
        """A stream's content type, and its body as it is written."""
        as_array = self.api == "gemini" and self.request.query.get("alt") != "sse"
        return "application/json" if as_array else "text/event-stream", response.frames(self.api, as_array=as_array)
