"""The paths that are served. A backend is only ever sent one of these, so nothing in a request picks a URL."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from harness.policy import Api

Kind = Literal["turn", "count", "compact", "embed", "stateless", "models", "make", "fetch"]
"""The first three carry a history. `make` answers with a new id, and `fetch` is any other use of a stored one."""

_ID = r"[\w=-][\w.=:+-]*"
_GEMINI = r"/v1(?:alpha|beta)?"
_GEMINI_ID = r"[\w=-][\w.=+-]*"
"""A colon would start the name of a method."""
# No part of a name starts with a dot, so none leads up. Gemini keeps the results of its jobs under a model's path.
_MODEL = r"(?P<model>\w[\w.@:+-]*(?:/(?!operations\b)\w[\w.@:+-]*)*)"
_GEMINI_MODEL = f"{_GEMINI}/models/{_MODEL}"
_STORE = f"/v1/vector_stores/(?P<id>{_ID})"
_MESSAGE_BATCH = f"/v1/messages/batches/(?P<id>{_ID})"
_GEMINI_BATCH = f"{_GEMINI}/(?P<id>batches/{_GEMINI_ID})"
OPENED_PATH = re.compile(r"(GET|POST|PUT|PATCH|DELETE) ((?:/(?:\*|\w[\w.:@=+-]*))+)", re.ASCII)
"""An entry of the file's `paths`."""


class Endpoint(NamedTuple):
    kind: Kind
    api: Api | None
    """It is None where several providers have the path, and only the headers tell."""
    methods: str
    path: str
    shows_a_response: bool = False
    takes_a_file: bool = False
    """Whether its body may be a file, alone or in a form, and not JSON."""
    has_a_turns_model: bool = False
    """Whether it has no history, but names the kind of model that a turn does."""
    carries_requests: bool = False
    """Whether its body is a batch."""
    shows_a_batch: bool = False
    """Its answer may name the batch's results, which are then its tenant's too."""

    @property
    def has_history(self) -> bool:
        return self.kind in ("turn", "count", "compact")

    @property
    def is_geminis_upload(self) -> bool:
        return self.takes_a_file and self.api == "gemini"

    @property
    def is_billed(self) -> bool:
        """Whether a model reads its history, and the answer says how many tokens that took."""
        return self.kind in ("turn", "compact")

    @property
    def answer(self) -> Literal["opaque", "resource", "response"]:
        """What is recorded of the answer to a request without a history."""
        if self.kind == "make" or self.shows_a_batch:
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
    Endpoint("models", None, "GET", f"{_GEMINI}/models(?:/{_MODEL})?"),
    Endpoint("stateless", "openai-chat", "POST", "/v1/completions", has_a_turns_model=True),
    Endpoint("stateless", "openai-chat", "POST", "/v1/(?:moderations|decisions|images/generations|audio/speech)"),
    Endpoint("stateless", "openai-chat", "POST", "/v1/images/(?:edits|variations)", takes_a_file=True),
    Endpoint("stateless", "openai-chat", "POST", "/v1/audio/(?:transcriptions|translations)", takes_a_file=True),
    Endpoint("stateless", "openai-chat", "POST", "/v1/content_provenance_checks", takes_a_file=True),
    Endpoint(
        "stateless", "openai-responses", "POST", "/v1/(?:alpha/search|memories/trace_summarize)", has_a_turns_model=True
    ),
    Endpoint("stateless", "gemini", "POST", f"{_GEMINI_MODEL}:predict"),
    Endpoint("make", "openai-chat", "POST", "/v1/(?:batches|vector_stores)"),
    Endpoint("make", "anthropic-messages", "POST", "/v1/messages/batches", carries_requests=True),
    Endpoint(
        "make", "gemini", "POST", f"{_GEMINI_MODEL}:batchGenerateContent", carries_requests=True, has_a_turns_model=True
    ),
    Endpoint("make", "gemini", "POST", f"{_GEMINI_MODEL}:asyncBatchEmbedContent", carries_requests=True),
    Endpoint("make", "gemini", "POST", f"{_GEMINI}/cachedContents", has_a_turns_model=True),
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
    Endpoint("fetch", "gemini", "GET", f"(?:/download)?{_GEMINI}/(?P<id>files/{_GEMINI_ID}):download"),
    Endpoint("fetch", "gemini", "GET DELETE", f"{_GEMINI}/(?P<id>files/{_ID})"),
    Endpoint("fetch", "gemini", "GET PATCH DELETE", f"{_GEMINI}/(?P<id>cachedContents/{_GEMINI_ID})"),
    Endpoint("fetch", "openai-chat", "GET", f"/v1/batches/(?P<id>{_ID})", shows_a_batch=True),
    Endpoint("fetch", "openai-chat", "POST", f"/v1/batches/(?P<id>{_ID})/cancel", shows_a_batch=True),
    Endpoint("fetch", "anthropic-messages", "GET", _MESSAGE_BATCH, shows_a_batch=True),
    Endpoint("fetch", "anthropic-messages", "POST", f"{_MESSAGE_BATCH}/cancel", shows_a_batch=True),
    Endpoint("fetch", "anthropic-messages", "GET DELETE", f"{_MESSAGE_BATCH}(?:/results)?"),
    Endpoint("fetch", "gemini", "GET", _GEMINI_BATCH, shows_a_batch=True),
    Endpoint("fetch", "gemini", "POST DELETE", f"{_GEMINI_BATCH}(?::cancel)?"),
    Endpoint("fetch", "openai-chat", "GET POST DELETE", f"{_STORE}(?:/search|/files(?:/{_ID}(?:/content)?)?)?"),
    Endpoint("fetch", "openai-chat", "GET POST", f"{_STORE}/file_batches(?:/{_ID}(?:/cancel|/files)?)?"),
)
Patterns = Sequence[tuple[Endpoint, re.Pattern[str]]]
_PATTERNS: Patterns = [(endpoint, re.compile(endpoint.path, re.ASCII)) for endpoint in ENDPOINTS]
_KEY_HEADERS: dict[Api, str] = {"anthropic-messages": "x-api-key", "gemini": "x-goog-api-key"}


class Found(NamedTuple):
    endpoint: Endpoint
    path: re.Match[str]


def with_opened(paths: Iterable[str]) -> Patterns:
    """Ours come first, so that no entry of the file takes a path away from the checks that it has."""
    patterns = list(_PATTERNS)
    for method, path in map(str.split, paths):
        pattern = "/".join(_ID if part == "*" else re.escape(part) for part in path.split("/"))
        patterns.append(
            (Endpoint("stateless", None, method, pattern, takes_a_file=True), re.compile(pattern, re.ASCII))
        )
    return patterns


def find_endpoint(method: str, path: str, patterns: Patterns = _PATTERNS) -> Found | None:
    for endpoint, pattern in patterns:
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
    header = name.lower() or _KEY_HEADERS.get(api, "authorization")
    token = re.sub(r"(?i)^bearer +", "", key)
    if header == "authorization":
        return {header: f"Bearer {token}"}
    return {header: key if name else token}
