"""Claude and Gemini on Google's Vertex AI."""

import base64
import re

from msgspec.structs import replace

from harness.providers import gemini
from harness.providers.emulator import Response
from harness.providers.limits import betas_in, check_betas
from harness.providers.parts import Backend, Json, RefusalError, listed, string
from harness.providers.platforms import claude
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import Unwrapped
from harness.providers.stored import count_tokens

_VERSION = "/v1(?:beta1)?"
_LOCATION = "/projects/[^/]+/locations/[^/]+"
_CLAUDE = re.compile(rf"{_VERSION}{_LOCATION}/publishers/anthropic/models/([^/]+):(?:rawPredict|streamRawPredict)")
# With an API key, Gemini needs no project.
_GEMINI = re.compile(rf"{_VERSION}(?:{_LOCATION})?/publishers/google/models/[^/]+")
_STATUSES_OF_GOOGLES_FRONT = (401, 403, 429)
_REFUSED_PLACEHOLDER = "context_engineering_is_the_way_to_go"


class Vertex(Platform):
    PATHS = re.compile(".*/publishers/(anthropic|google)/")

    def route(self) -> None:
        self.api = "gemini"
        if _GEMINI.fullmatch(self.request.path):
            super().route()
            return
        endpoint = _CLAUDE.fullmatch(self.request.path)
        if not endpoint or self.request.method != "POST":
            raise self.unknown_path()
        self.api = "anthropic-messages"
        self._model = endpoint[1]
        if self._model == "count-tokens":
            self.handler = lambda body, _: count_tokens(self.api, body)

    def has_key(self, key: str, data: bytes) -> bool:
        api_keys = (self.request.headers.get("x-goog-api-key"), self.request.query.get("key"))
        return self.request.has_bearer(key) or (self.api == "gemini" and key in api_keys)

    def unwrap(self, body: Json) -> Unwrapped:
        plain = super().unwrap(body)
        if self.api == "gemini":
            return plain
        # A request to count tokens names its model in the body.
        model = {} if self.handler else {"model": self._model}
        headers = claude.headers_with(plain.headers, body, betas_in(plain.headers) + claude.betas_in_body(body))
        return replace(plain, body=claude.without_envelope(body) | model, headers=headers)

    def check(self, body: Json, unwrapped: Unwrapped, backend: Backend) -> None:
        if self.api == "gemini":
            _check_placeholders(body)
            return
        if not self.handler:
            claude.check_version(body)
        check_betas(unwrapped.headers, backend)
        claude.check_features(body, claude.LACKED_BY_BOTH)

    def wrap(self, response: Response) -> Response:
        """Google answers for credentials and quotas. Any other error is the model's, in its API's shape."""
        if self.api == "gemini" or response.status not in _STATUSES_OF_GOOGLES_FRONT:
            return response
        refusal = RefusalError("outage", string(response.payloads, 0, "error", "message"), status=response.status)
        return replace(response, payloads=[gemini.error(refusal, "gemini")])

    def body_of(self, response: Response) -> bytes:
        """Google refuses a stream with an array of one error."""
        body = super().body_of(response)
        is_array = self.request.path.endswith(":streamRawPredict") and response.status in _STATUSES_OF_GOOGLES_FRONT
        return b"[" + body + b"]" if is_array else body


def _check_placeholders(body: Json) -> None:
    """Gemini's own host takes two placeholders for a signature, and Vertex refuses one of them."""
    forms = (_REFUSED_PLACEHOLDER, base64.b64encode(_REFUSED_PLACEHOLDER.encode()).decode())
    for content in listed(body, "contents"):
        for part in listed(content, "parts"):
            if (string(part, "thoughtSignature") or string(part, "thought_signature")) in forms:
                raise RefusalError("vertex-placeholder", "Thought signature is not valid.")
