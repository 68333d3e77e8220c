"""The paths that are served. A backend is only ever sent one of these, so nothing in a request picks a URL."""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from harness.policy import Api

Kind = Literal["turn", "count", "compact", "embed", "models", "make", "fetch"]
"""The first three carry a history. `make` answers with a new id, and `fetch` is any other use of a stored one."""

_ID = r"[\w=-][\w.=:+-]*"
_GEMINI = r"/v1(?:alpha|beta)?"
_GEMINI_MODEL = rf"{_GEMINI}/models/(?P<model>\w[\w.@:+-]*)"


class Endpoint(NamedTuple):
    kind: Kind
    api: Api | None
    """It is None where several providers have the path, and only the headers tell."""
    methods: str
    path: str
    shows_a_response: bool = False
    takes_a_file: bool = False
    """Whether its body may be a file, alone or in a form, and not JSON."""

    @property
    def has_history(self) -> bool:
        return self.kind in ("turn", "count", "compact")

    @property
    def answer(self) -> Literal["opaque", "resource", "response"]:
        """What is recorded of the answer to a request without a history."""
        if self.kind == "make":
            return "resource"
        return "response" if self.shows_a_response else "opaque"


ENDPOINTS = (
    Endpoint("turn", "openai-chat", "POST", "/v1/chat/completions"),
    Endpoint("turn", "anthropic-messages", "POST", "/v1/messages"),
    Endpoint("turn", "openai-responses", "POST", "/v1/responses"),
    Endpoint("turn", "gemini", "POST", f"{_GEMINI_MODEL}:(?:generateContent|streamGenerateContent)"),
    Endpoint("count", "anthropic-messages", "POST", "/v1/messages/count_tokens"),
    Endpoint("count", "openai-responses", "POST", "/v1/responses/input_tokens"),
    Endpoint("count", "gemini", "POST", f"{_GEMINI_MODEL}:countTokens"),
    Endpoint("compact", "openai-responses", "POST", "/v1/responses/compact"),
    Endpoint("embed", "openai-chat", "POST", "/v1/embeddings"),
    Endpoint("embed", "gemini", "POST", f"{_GEMINI_MODEL}:(?:embedContent|batchEmbedContents)"),
    Endpoint("models", None, "GET", rf"{_GEMINI}/models(?:/(?P<model>\w[\w.@:+-]*))?"),
    Endpoint("make", "openai-responses", "POST", "/v1/(?:conversations|containers)"),
    Endpoint("make", "openai-responses", "POST", f"/v1/containers/(?P<id>{_ID})/files", takes_a_file=True),
    Endpoint("make", None, "POST", "/v1/files", takes_a_file=True),
    Endpoint("make", "gemini", "POST", f"/upload{_GEMINI}/files", takes_a_file=True),
    Endpoint("fetch", "openai-responses", "GET", f"/v1/responses/(?P<id>{_ID})", shows_a_response=True),
    Endpoint("fetch", "openai-responses", "POST", f"/v1/responses/(?P<id>{_ID})/cancel", shows_a_response=True),
    Endpoint("fetch", "openai-responses", "GET DELETE", f"/v1/responses/(?P<id>{_ID})(?:/input_items)?"),
    Endpoint("fetch", "openai-responses", "GET POST DELETE", f"/v1/conversations/(?P<id>{_ID})(?:/items(?:/{_ID})?)?"),
    Endpoint(
        "fetch", "openai-responses", "GET DELETE", f"/v1/containers/(?P<id>{_ID})(?:/files(?:/{_ID}(?:/content)?)?)?"
    ),
    Endpoint("fetch", None, "GET DELETE", f"/v1/files/(?P<id>{_ID})(?:/content)?"),
    Endpoint("fetch", "gemini", "GET DELETE", f"{_GEMINI}/(?P<id>files/{_ID})"),
)
_PATTERNS = [(endpoint, re.compile(endpoint.path, re.ASCII)) for endpoint in ENDPOINTS]
_KEY_HEADERS: dict[Api, str] = {"anthropic-messages": "x-api-key", "gemini": "x-goog-api-key"}


class Found(NamedTuple):
    endpoint: Endpoint
    path: re.Match[str]


def find_endpoint(method: str, path: str) -> Found | None:
    for endpoint, pattern in _PATTERNS:
        if (match := pattern.fullmatch(path)) and method in endpoint.methods.split():
            return Found(endpoint, match)
    return None


def likely_api(path: str, headers: Mapping[str, str]) -> Api:
    if "anthropic-version" in headers or path.startswith("/v1/messages"):
        return "anthropic-messages"
    return "gemini" if "x-goog-api-key" in headers or re.match("/v1(alpha|beta)/", path) else "openai-chat"


def apis_with(endpoint: Endpoint, api: Api) -> set[Api]:
    """A backend that speaks one of these has the endpoint. OpenAI's two APIs share their models and files."""
    return {api, "openai-responses"} if api == "openai-chat" and not endpoint.has_history else {api}


def key_header(api: Api, key: str, name: str = "") -> dict[str, str]:
    """In the header of that name, or else where the API's own SDK puts it."""
    name = name.lower() or _KEY_HEADERS.get(api, "authorization")
    return {name: f"Bearer {key}" if name == "authorization" else key}


def renamed(api: Api, body: dict[str, Any], model: str) -> dict[str, Any]:
    """Gemini has the model in the path, and some bodies repeat it."""
    if api != "gemini":
        return {**body, "model": model}
    body = dict(body)
    if "model" in body:
        body["model"] = f"models/{model}"
    for field in ("generateContentRequest", "generate_content_request"):
        if isinstance(body.get(field), dict):
            body[field] = renamed(api, body[field], model)
    if isinstance(body.get("requests"), list):
        body["requests"] = [renamed(api, one, model) if isinstance(one, dict) else one for one in body["requests"]]
    return body
