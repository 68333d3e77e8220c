"""The emulators' shared types: the parts of a history, a backend's settings, and a refusal."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

Json = dict[str, Any]
Shape = TypeVar("Shape")

_PIECE_LENGTH = 64
_MAX_PIECES = 64
_sorted_json = json.JSONEncoder(sort_keys=True).encode

Api = Literal["openai-chat", "openai-responses", "anthropic-messages", "gemini"]
Dialect = Literal["openai", "anthropic", "gemini", "deepseek", "kimi", "mistral", "openrouter"]
Capability = Literal["tools", "images", "documents", "audio", "prefill", "tool_reference"]
Failure = Literal[
    "400",
    "429",
    "500",
    "529",
    "overloaded",
    "silence",
    "stream_error",
    "error_after_opening",
    "error_after_output",
    "cut",
    "unfinished",
    "hang",
    "no_credit",
    "safety",
]


class Part(Struct):
    """One thing in a history, as a provider understands it."""

    kind: Literal[
        "system",
        "user",
        "text",
        "call",
        "result",
        "server_call",
        "server_result",
        "reasoning",
        "item",
        "held",
        "file",
        "image",
    ]
    """`text` is the assistant's. An `item` is an item's id, `held` is what a server holds, and `file` an upload.
    An `image` is only ever rendered."""
    text: str = ""
    """What is said or thought. A call's name and arguments. The name of what is held."""
    id: str = ""
    token: str = ""
    """The signature, ciphertext or id that only its issuer can use."""
    message: int = -1
    at: str = ""
    """The part's place, as the provider's errors write it. For instructions that a client renders, it is their role."""
    interim: bool = False
    """A call or a result that leaves the call running, or text that does not end the turn."""
    failed: bool = False
    """A result that is marked as its tool's failure. Only Messages and Gemini have such a mark."""
    issuer: str = ""
    """The backend that made it. Only the journal fills this in."""


class Quirks(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The rules that only some of a provider's models have."""

    foreign_state: Annotated[
        Literal["refuse", "drop"],
        Meta(description="Another boundary's state is refused, or left out of an answered request."),
    ] = "refuse"
    requires_signatures: Annotated[bool, Meta(description="Gemini 3: the current turn's calls must be signed.")] = True
    chain_check: Annotated[bool, Meta(description="Anthropic: a thinking block is tied to the blocks before it.")] = (
        True
    )
    prefix_check: Annotated[bool, Meta(description="Anthropic: a block is tied to the prompt, tools and messages.")] = (
        False
    )
    refuses_prefill: Annotated[bool, Meta(description="Anthropic: the last message may not be the assistant's.")] = (
        False
    )
    unique_call_ids: Annotated[
        bool, Meta(description="Anthropic: a call id of an earlier message is refused, unless it issued that itself.")
    ] = False
    short_call_ids: Annotated[bool, Meta(description="Mistral: a call id must be nine letters or digits.")] = True
    call_ids: Annotated[
        Literal["native", "numbered", "long"],
        Meta(description="The call ids that it makes: its API's own, `functions.NAME:0` every time, or 70 characters."),
    ] = "native"


class Backend(Quirks, frozen=True, kw_only=True):
    """One emulated deployment."""

    boundary: Annotated[
        str, Meta(description="Backends of one boundary read each other's state. Default: its name.")
    ] = ""
    dialect: Annotated[Dialect, Meta(description="Whose variant of Chat Completions it speaks.")] = "openai"
    context_window: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="It refuses more tokens than this. Default: no limit.")
    ] = None
    max_output_tokens: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="It refuses to be asked for more. Default: no limit.")
    ] = None
    capabilities: Annotated[
        tuple[Capability, ...] | None, Meta(description="It refuses a request that needs another. Default: all.")
    ] = None
    refused_betas: Annotated[
        tuple[str, ...], Meta(description="Anthropic: it refuses a request that asks for one of these betas.")
    ] = ()


_Tokens = Annotated[int, Meta(ge=0, le=10**9)]


class Counts(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The tokens that an answer reports."""

    input: Annotated[_Tokens, Meta(description="All of the prompt.")]
    cached: Annotated[_Tokens, Meta(description="The part of the input that was read from the cache.")] = 0
    output: Annotated[_Tokens, Meta(description="All of the answer.")]
    reasoning: Annotated[_Tokens, Meta(description="The part of the output that was reasoning.")] = 0


class Reply(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the model answers, whichever backend is asked."""

    reasons: Annotated[bool, Meta(description="Whether it reasons first.")] = False
    calls: Annotated[int, Meta(ge=0, le=64, description="How many tools it calls at once.")] = 0
    text: Annotated[str, Meta(description="What it says. Without calls or text, it says something of its own.")] = ""
    arguments: Annotated[
        Json | None, Meta(description="Those of its first call. Default: the least that the tool's schema allows.")
    ] = None
    truncated: Annotated[bool, Meta(description="It stops at the limit on output, and the client must learn that.")] = (
        False
    )
    usage: Annotated[Counts | None, Meta(description="What it reports, and the client must get.")] = None
    quota: Annotated[bool, Meta(description="It has its API's headers on rate limits, which must arrive.")] = False
    headers: Annotated[dict[str, str], Meta(description="More headers that must arrive, with an error too.")] = {}
    fields: Annotated[Json, Meta(description="Merged into the answer or its last event, and must arrive.")] = {}
    trickles: Annotated[
        bool, Meta(description="Its stream is long, and waits before its last output until the client has the first.")
    ] = False


class Tool(Struct, frozen=True):
    """A tool that the client runs."""

    name: str
    description: str = ""
    schema: Json = {}
    namespace: str = ""
    takes_text: bool = False
    """Its input is free text, and no JSON."""
    strict: bool = False


class Ask(Struct, frozen=True, kw_only=True):
    """What a request asks of the answer."""

    reasons: bool = False
    tools: list[Tool] = []
    may_call: list[str] | None = None
    """The tools that the model may choose among. None stands for all of them."""
    must_call: bool = False
    is_parallel: bool = True
    output_schema: Json | None = None
    """Set where the text must be JSON."""


class Output(Struct, frozen=True):
    """What the model says to one request: the script's `Reply`, fitted to what the request allows."""

    thought: str
    text: str
    calls: list[tuple[Tool, Json]]
    """Each tool that is called, with its arguments."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The part of `prompt_tokens` that the backend had cached."""
    tokens: int = 0
    reasoning_tokens: int = 0
    """The part of `tokens` that the thought took."""
    is_truncated: bool = False
    has_scripted_usage: bool = False
    shows_thought: bool = False
    """Whether a scenario scripts the reply. Then even a dialect without reasoning shows the thought."""


class RefusalError(Exception):
    def __init__(self, rule: str, message: str, *, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.rule = rule
        self.message = message
        self.status = status
        self.code = code


def shaped(value: object, shape: type[Shape]) -> Shape:
    """Unknown fields pass."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise RefusalError("malformed", str(error)) from None


def dig(value: Any, *keys: str | int) -> Any:
    """None unless the whole path exists."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def string(value: Any, *keys: str | int) -> str:
    return found if isinstance(found := dig(value, *keys), str) else ""


def listed(value: Any, *keys: str | int) -> list[Any]:
    return found if isinstance(found := dig(value, *keys), list) else []


def mapping(value: Any, *keys: str | int) -> Json:
    return found if isinstance(found := dig(value, *keys), dict) else {}


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "".join(string(part, "text") for part in listed(content))


def call_text(name: str, arguments: Any) -> str:
    """The same however the arguments were spaced."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return f"{name} {arguments}"
    return f"{name} {_sorted_json(arguments)}"


def name_of(call: Part) -> str:
    return call.text.partition(" ")[0]


def call_of(part: Part) -> tuple[str, Json]:
    name, _, arguments = part.text.partition(" ")
    return name, json.loads(arguments)


def held(name: str, token: str) -> list[Part]:
    return [Part("file" if name == "file" else "held", name, token=token)] if token.strip() else []


def of_kind(parts: Iterable[Part], *kinds: str) -> list[Part]:
    return [part for part in parts if part.kind in kinds]


def turns(parts: Iterable[Part]) -> Iterator[tuple[bool, list[Part]]]:
    """What a client renders, message by message, and whether each is the model's."""
    rendered = of_kind(parts, "user", "file", "image", "result", "text", "call")
    for _, group in groupby(rendered, lambda part: part.message):
        turn = list(group)
        yield turn[0].kind in ("text", "call"), turn


def with_own_calls(parts: Iterable[Part]) -> Iterator[tuple[Part | None, Part]]:
    """Each result, after the call that a provider takes it to answer: by id, or else by name and order."""
    waiting: list[Part] = []
    for part in of_kind(parts, "call", "result"):
        if part.kind == "call":
            waiting.append(part)
            continue
        by_id = [call for call in waiting if call.id and call.id == part.id]
        by_name = [call for call in waiting if name_of(call) == part.at]
        call = next(iter(by_id or by_name or waiting), None)
        waiting = [one for one in waiting if one is not call]
        yield call, part


def pieces_of(text: str) -> list[str]:
    """A stream delivers text in at least two pieces, and a reader that takes only one of them must not pass."""
    count = min(max(2, len(text) // _PIECE_LENGTH), _MAX_PIECES)
    return [text[len(text) * place // count : len(text) * (place + 1) // count] for place in range(count)]


def merged(base: Any, patch: Any) -> Any:
    """Objects merge by name, and lists of objects by position. Anything else is replaced."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {name: merged(base.get(name), value) for name, value in patch.items()}
    if isinstance(base, list) and isinstance(patch, list) and patch and all(isinstance(one, dict) for one in patch):
        return [*map(merged, base, patch), *base[len(patch) :], *patch[len(base) :]]
    return patch


def json_bytes(value: object, indent: int | None = None) -> bytes:
    """In UTF-8, as providers and most clients write it. Half of a surrogate pair stays an escape."""
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="backslashreplace")


def cut_in_a_character(data: bytes) -> list[bytes]:
    """Two pieces of UTF-8 that cannot be decoded apart, or one if it is all ASCII."""
    first = re.search(rb"[\x80-\xff]", data)
    return [data[: first.end()], data[first.end() :]] if first else [data]
