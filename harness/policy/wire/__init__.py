"""Histories, in any API or none. A reader for each yields `Item`s, and one `Fold` turns those into `Facts`.

No reader changes a body, and no other part of the library knows a body's keys.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, Protocol

from harness.policy.errors import BodyError, PolicyError
from harness.policy.wire import anthropic, chat, gemini, neutral, responses
from harness.policy.wire.access import Body, Path, lenient
from harness.policy.wire.edits import Fit, capped
from harness.policy.wire.facts import Facts, Message, Place
from harness.policy.wire.fold import Fold
from harness.policy.wire.items import Item, Piece, Stage
from harness.policy.wire.sizes import size_of, strings_in
from harness.policy.wire.tables import IdFields, uploads_in

Api = Literal["openai-chat", "openai-responses", "anthropic-messages", "gemini"]
History = Sequence[Message] | Body


class Format(Protocol):
    """The module of each API has these names."""

    HISTORY: str
    """The field that holds the conversation."""
    PROMPT: tuple[str, ...]
    """The fields that the model reads."""
    OUTPUT_LIMITS: tuple[tuple[str, ...], ...]
    """The places in which a body may ask for a length of output."""
    FIELDS: tuple[str, ...]
    """The other fields that routing depends on."""
    WINDOW_HOLDS_OUTPUT: bool
    """Whether a request is refused when its prompt and the output that it asks for exceed the window."""
    DEFINES_SIGNATURES: bool
    """Whether signed reasoning is part of the API, and not something that each provider adds in its own way."""
    ENVELOPES: tuple[str, ...]
    """The fields in which some requests wrap a body."""
    ID_FIELDS: IdFields
    """The fields that name uploads."""
    OVERFLOW: str
    """How the API says that `tokens` do not fit a `window`. Clients compact when they see these words."""
    LAST_LINE: str
    """The data, if any, that follows a stream's last event and is no JSON."""
    PLAIN_FIELDS: str
    """A pattern for each field of an event that only adds to an answer's text, or to a call's arguments."""

    def read(self, body: Body) -> Iterable[Item]:
        """Reads a request. A malformed one raises `BodyError`."""

    def parse_response(self, payload: Body, so_far: dict[str, list[str]]) -> Iterable[Item]:
        """Reads a response, or one event of a stream. `so_far` keeps the text that arrives in pieces."""

    def stage(self, event: Body) -> Stage: ...

    def error(self, status: int, message: str, code: str | None) -> dict[str, Any]:
        """The body of an error."""

    def pieces(self, entry: Body) -> Iterable[Piece]:
        """The pieces of an entry that has been read without error."""

    def strip(self, body: Body, paths: set[Path]) -> dict[str, Any]:
        """The body without the items at those paths, and without whatever cannot stand without them."""

    def adapt(self, body: Body, fit: Fit) -> dict[str, Any]:
        """The body in a form that the model accepts."""


FORMATS: dict[Api, Format] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic-messages": anthropic,
    "gemini": gemini,
}

_SYSTEM_PROMPTS = ("system", "instructions", "systemInstruction", "system_instruction")

# These fields hold base64, whose slashes would pass for paths in a search of the text.
_OPAQUE_FIELDS = frozenset(
    ("signature", "thought_signature", "thoughtSignature", "encrypted_content", "data", "file_data", "image_url")
)


def read_messages(messages: Iterable[Message]) -> Facts:
    """Read a whole history, oldest message first."""
    return Fold(neutral=True).feed(neutral.read(messages)).facts()


def format_of(api: Api) -> Format:
    if api not in FORMATS:
        raise PolicyError("api", f"{api!r} is not one of {', '.join(FORMATS)}")
    return FORMATS[api]


def unwrapped(api: Api, body: Body) -> tuple[Body, Callable[[Body], dict[str, Any]]]:
    """The body without any envelope, and how to put an edited one back."""
    form = format_of(api)
    if not isinstance(body, Mapping):
        raise BodyError((), "must be an object")
    envelopes = [field for field in form.ENVELOPES if isinstance(body.get(field), dict)]
    if form.HISTORY in body or not envelopes:
        return body, dict
    return body[envelopes[0]], lambda edited: {**body, envelopes[0]: edited}


def read_body(api: Api, body: Mapping[str, Any]) -> Facts:
    """Read a parsed JSON request body. A malformed one raises `BodyError`."""
    form = format_of(api)
    inner, rewrap = unwrapped(api, body)
    items: list[Item] = []
    if inner is not body:
        # The backend is also sent what stands beside the envelope.
        items += uploads_in(rewrap({}), form.ID_FIELDS)
    try:
        items += form.read(inner)
    except RecursionError:
        raise BodyError((form.HISTORY,), "is nested too deeply") from None
    prompt = [inner[field] for field in form.PROMPT if field in inner]
    items.append(Item("size", size_of(prompt)))
    if inner.get("tools") or inner.get("functions"):
        items.append(Item("need", "tools"))
    fold = Fold().feed(items)
    return fold.facts(
        entries=_entries(form, inner),
        output_tokens=_output_in_window(form, inner),
        signatures_are_extensions=not form.DEFINES_SIGNATURES,
    )


def _entries(form: Format, body: Body) -> int:
    return len(lenient(body, form.HISTORY, kind=list))


def _output_in_window(form: Format, body: Body) -> int:
    if not form.WINDOW_HOLDS_OUTPUT:
        return 0
    limits: list[int] = [lenient(body, *path, kind=int) for path in form.OUTPUT_LIMITS]
    return max(0, *limits)


def without_state(
    api: Api, body: Body, unwanted: set[str], facts: Facts | None, *, spared: Container[str] = ()
) -> dict[str, Any]:
    """The body without the state that has the `unwanted` digests.

    The router may have moved messages, so the body is read again unless `facts` still fit it. A reply whose first key
    is `spared` keeps its unsigned reasoning.
    """
    if not unwanted:
        return dict(body)
    form = FORMATS[api]
    places = _places_of(facts, unwanted, spared) if facts else []
    facts_still_fit = facts and facts.entries == _entries(form, body) and _are_in_place(body, places)
    if not facts_still_fit:
        places = _places_of(read_body(api, body), unwanted, spared)
    if not places:
        return dict(body)
    return form.strip(body, {path for path, _, _, _ in places})


def _places_of(facts: Facts, unwanted: set[str], spared: Container[str]) -> list[Place]:
    places = []
    for place in facts.places:
        _, _, key, reply = place
        if key not in unwanted:
            continue
        is_spared = spared and key == reply.unsigned and reply.keys[0] in spared
        if not is_spared:
            places.append(place)
    return places


def with_output_limit(api: Api, body: Body, max_output: int | None) -> Body:
    if max_output:
        for place in format_of(api).OUTPUT_LIMITS:
            body = capped(body, place, max_output)
    return body


def _are_in_place(body: Body, places: Iterable[Place]) -> bool:
    """Whether each path still leads to its text, or to an object that holds it."""
    for path, text_hash, _, _ in places:
        node: Any = body
        try:
            for key in path:
                node = node[key]
        except (LookupError, TypeError):
            return False
        values = node.values() if isinstance(node, dict) else [node]
        for value in values:
            if isinstance(value, str) and hash(value) == text_hash:
                break
        else:
            return False
    return True


def likely_api(body: Body) -> Api:
    """Guesses a body's API, for callers that are not told it."""
    if gemini.HISTORY in unwrapped("gemini", body)[0]:
        return "gemini"
    if not isinstance(body.get(chat.HISTORY), list) or responses.HISTORY in body:
        return "anthropic-messages" if "system" in body else "openai-responses"
    return "anthropic-messages" if anthropic.is_spoken_in(body) else "openai-chat"


def items_of(history: History) -> Iterator[Item]:
    """A malformed body yields as many items as can be read."""
    with suppress(BodyError):
        if isinstance(history, Mapping):
            api = likely_api(history)
            yield from FORMATS[api].read(unwrapped(api, history)[0])
        else:
            yield from neutral.read(history)


def all_text(history: History) -> Iterator[str]:
    """Every text of a history, with the arguments and results of its calls."""
    if not isinstance(history, Mapping):
        yield from (message.text for message in history)
        return
    body, _ = unwrapped("gemini", history)
    fields = (*_SYSTEM_PROMPTS, *{form.HISTORY for form in FORMATS.values()})
    said = [body.get(field) for field in fields]
    yield from strings_in(said, _OPAQUE_FIELDS)
