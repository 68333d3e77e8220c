"""The table of APIs."""

from collections.abc import Sequence
from typing import Protocol

from harness.providers import anthropic, chat, gemini, responses
from harness.providers.issued import BackendContext
from harness.providers.parts import Api, Ask, Json, Output, Part, RefusalError, Tool


class Adapter(Protocol):
    """What the module of an API has: the provider's side, and then the client's."""

    PATH: str
    OVERLOADED: int
    """The status with which the API reports overload."""
    STOPS_FOR_CALLS: bool
    """Whether an answer with calls has a stop reason of its own."""
    STOP_AT_THE_LIMIT: str
    OPENING_EVENTS: int
    """How many events come before any output."""
    CLOSING_EVENTS: int
    """How many events at the end of a stream say that the answer is over."""

    def read(self, body: Json) -> list[Part]:
        """Refuses only a body of the wrong shape."""

    def check(self, body: Json, parts: list[Part], context: BackendContext) -> None:
        """Refuses a history as the provider does."""

    def ask(self, body: Json) -> Ask: ...

    def answer(self, body: Json, draft: Output, context: BackendContext) -> Json: ...

    def note_issued(
        self, body: Json, history: list[Part], whole: Json, reply: list[Part], context: BackendContext
    ) -> None:
        """Notes what the parts of a reply are tied to, and what the response issued beside them."""

    def events(self, whole: Json) -> list[Json]: ...

    def trailers(self, body: Json, whole: Json) -> list[Json]:
        """What follows the last event, where the request asks for it."""

    def error(self, refusal: RefusalError, dialect: str) -> Json: ...

    def stream_errors(self, refusal: RefusalError, sent: list[Json]) -> list[Json]:
        """The events that end a stream with an error, after those in `sent`."""

    def request(
        self,
        history: list[Json],
        model: str,
        *,
        system: str = "",
        tools: Sequence[Tool] = (),
        reasons: bool = False,
        stream: bool = False,
    ) -> Json: ...

    def render(self, parts: Sequence[Part]) -> list[Json]:
        """The parts as entries of a history, without any provider's state."""

    def returned(self, whole: Json) -> list[Json]:
        """The entries that a client adds to its history for a response."""

    def stop_of(self, whole: Json) -> str:
        """Why the response says that it ended."""

    def assemble(self, stream: Sequence[Json]) -> Json | None:
        """The whole response, or None if the stream failed or was cut."""

    def model_in(self, payload: Json) -> str: ...

    def is_output(self, event: Json) -> bool:
        """Whether the event holds any of the model's tokens."""


APIS: dict[Api, Adapter] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic-messages": anthropic,
    "gemini": gemini,
}
HISTORY_FIELD: dict[Api, str] = {
    "openai-chat": "messages",
    "openai-responses": "input",
    "anthropic-messages": "messages",
    "gemini": "contents",
}
STORES_HISTORY: Api = "openai-responses"
CHAINS_THINKING: Api = "anthropic-messages"
HAVE_ROLES_FOR_INSTRUCTIONS: tuple[Api, ...] = ("openai-chat", "openai-responses")
"""In the other APIs, all instructions go into the system prompt."""
MARK_FAILED_TOOLS: tuple[Api, ...] = ("anthropic-messages", "gemini")
SUMS_UP_THOUGHTS: Api = "gemini"
"""This API's thoughts are summaries for people. Only a signature needs to come back."""
_ENDINGS: dict[str, Api] = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic-messages",
    ":generateContent": "gemini",
    ":streamGenerateContent": "gemini",
}


def api_at(path: str) -> Api | None:
    return next((api for ending, api in _ENDINGS.items() if path.endswith(ending)), None)


def parts_of(api: Api, body: Json) -> list[Part]:
    """A malformed body has no parts."""
    try:
        return APIS[api].read(body)
    except RefusalError:
        return []


def reply_parts(api: Api, whole: Json) -> list[Part]:
    parts = parts_of(api, APIS[api].request(APIS[api].returned(whole), ""))
    return [part for part in parts if part.kind != "system"]


def opening_request(api: Api, like: Json, text: str) -> Json:
    """A conversation's first request, for the model that `like` asks for."""
    body = APIS[api].request(APIS[api].render([Part("user", text)]), "")
    return {name: like.get(name, value) if name in ("model", "max_tokens") else value for name, value in body.items()}


def asking_for_usage(api: Api, body: Json) -> Json:
    """A stream of Chat Completions reports its usage only if the request asks for that."""
    return body | {"stream_options": {"include_usage": True}} if api == "openai-chat" and body.get("stream") else body


def limiting_output(api: Api, body: Json, tokens: int) -> Json:
    if api == "gemini":
        return body | {"generationConfig": body.get("generationConfig", {}) | {"maxOutputTokens": tokens}}
    return body | {"max_output_tokens" if api == "openai-responses" else "max_tokens": tokens}


def as_sent(api: Api, body: Json, model: str, key: str, *, stream: bool) -> tuple[str, dict[str, str], Json]:
    """The path, the headers and the body with which the API's own SDK asks for a model."""
    if api == "gemini":
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return gemini.PATH.format(model=model, method=method), {"x-goog-api-key": key}, body
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    return (
        APIS[api].PATH,
        headers if api == "anthropic-messages" else {"authorization": f"Bearer {key}"},
        {**body, "model": model},
    )
