"""A step of a live scenario: what happens in the world. The agent builds the request, and the invariants judge it."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, UnsetType

from harness.corpus import fields
from harness.corpus.fields import Strict, Text
from harness.corpus.steps.base import BaseStep, Context, stated
from harness.corpus.steps.fleet import Fleet
from harness.documents.flaw import Flaw
from harness.policy import Constraints
from harness.providers.emulator import STREAM_FAILURES
from harness.providers.errors import RequestError
from harness.providers.parts import Json, Reply
from harness.support.problems import suggestion
from harness.support.text import quoted

MAX_REPEATS = 2000
MAX_RESULT_TOKENS = 250_000
MAX_LIMIT_SECONDS = 7 * 24 * 60 * 60

PlainFault = Literal[429, 500, 529, "silence", "stream_error", "cut"]
BrokenStream = Literal["error_after_opening", "error_after_output", "unfinished"]
Fault = Literal[PlainFault, BrokenStream, 400, "overloaded", "hang", "no_credit", "safety"]

_ONLY_IN_A_FLEET = frozenset(
    ("at", "route", "replica", "direct", "patience_seconds", "tries", "pause_seconds", "refused")
)
_ALSO_IN_A_FLEET = frozenset(
    ("id", "thread", "tenant", "says", "joins", "reply", "repeat", "stream", "stored", "proposal", "expected")
) | {"takes_seconds"}
_OF_A_REPLY_IN_A_FLEET = ("reasons", "calls", "text")
_ADD_TO_A_HISTORY = ("after", "says", "attaches", "image", "system", "developer", "results", "messages")
_HEADER_NAME = re.compile(r"[a-z0-9_.-]+")
_NOT_PASSED_ON = (
    *("host", "connection", "keep-alive", "te", "upgrade", "expect", "transfer-encoding", "accept-encoding"),
    *("content-length", "content-type", "content-encoding", "authorization", "api-key", "x-api-key", "x-goog-api-key"),
)
_EXPECTED_IN_A_FLEET = ("rejected", "status", "asked")


class LiveExpectation(Strict, frozen=True, kw_only=True):
    """What the invariants leave open. Each is asserted of every request of the step."""

    follows: Annotated[bool, Meta(description="Whether the proposed model must serve, or must not.")] | UnsetType = (
        UNSET
    )
    rejected: Annotated[bool, Meta(description="Whether the client must get an error, or an answer.")] | UnsetType = (
        UNSET
    )
    asks_proposal: (
        Annotated[bool, Meta(description="Whether the proposed model must be asked at all, or must not.")] | UnsetType
    ) = UNSET
    cached: (
        Annotated[bool, Meta(description="Whether the backend that serves must have the last prompt in its cache.")]
        | UnsetType
    ) = UNSET
    stays: (
        Annotated[bool, Meta(description="Whether the boundary that last answered the thread must serve, or must not.")]
        | UnsetType
    ) = UNSET
    status: Annotated[int, Meta(ge=200, le=599, description="The HTTP status that the client gets.")] | UnsetType = (
        UNSET
    )
    error: Annotated[Text, Meta(description="Words in its error, read as `type: code: message`.")] | UnsetType = UNSET
    asked: Annotated[tuple[Text, ...], Meta(description="The model of every attempt, in order.")] | UnsetType = UNSET
    waited_seconds: (
        Annotated[tuple[float, float], Meta(description="The least and the most time before the last attempt.")]
        | UnsetType
    ) = UNSET
    rule: fields.ExpectedRule | UnsetType = UNSET
    final_role: fields.ExpectedRole | UnsetType = UNSET

    def flaws(self, context: Context) -> Iterator[Flaw]:
        for index, name in enumerate(self.asked or ()):
            yield from context.undeclared(("expected", "asked", index), name)
        yield from context.unknown_role(("expected", "final_role"), self.final_role)
        if self.waited_seconds and not 0 <= self.waited_seconds[0] <= self.waited_seconds[1]:
            yield Flaw(("expected", "waited_seconds"), "no wait lies between these two", "write [least, most]")


class DeclaredTool(Strict, frozen=True, kw_only=True):
    """A tool that the agent offers, in any API."""

    name: Annotated[str, Meta(pattern=r"^[\w.:-]+$", description="Its name.")]
    description: Annotated[str, Meta(description="What it does.")] = ""
    schema: Annotated[Json, Meta(description="The JSON Schema of its arguments. Default: it takes none.")] = {}
    strict: Annotated[bool, Meta(description="Asks that calls keep to the schema. Gemini has no such field.")] = False


class ToolResult(Strict, frozen=True, kw_only=True):
    """What a tool returns."""

    text: Annotated[str, Meta(description="Its output, which may be empty.")]
    failed: Annotated[bool, Meta(description="Marks it as an error, in the APIs that can.")] = False


class LiveStep(BaseStep, frozen=True, kw_only=True, tag="live"):
    """The agent answers any open calls, adds what the user says, and sends its request. A thread keeps its ids."""

    thread: Annotated[Text, Meta(description="Which history this is. A new name starts an empty one.")] = "main"
    after: Annotated[str, Meta(description="Go on from the end of this earlier step: a rewind, or a fork.")] = ""
    again: Annotated[str, Meta(description="Send this earlier step's request again, for another answer.")] = ""
    says: Annotated[Text | tuple[Text, ...], Meta(description="The user's message, or several in a row.")] = ()
    system: Annotated[str, Meta(description="A system message before the user's words.")] = ""
    developer: Annotated[str, Meta(description="A developer message before the user's words.")] = ""
    tools: Annotated[tuple[DeclaredTool, ...], Meta(description="The thread's tools from now on.")] | UnsetType = UNSET
    results: Annotated[tuple[ToolResult, ...], Meta(description="Those of the open calls, in order.")] = ()
    messages: Annotated[
        tuple[Json, ...], Meta(description="Entries in the API's own form, which go before the user's words.")
    ] = ()
    settings: Annotated[Json, Meta(description="Fields in the API's own form, merged into this step's request.")] = {}
    headers: Annotated[dict[str, str], Meta(description="Sent with this step's request, and must arrive.")] = {}
    leaves: Annotated[bool, Meta(description="The client hangs up once it has a stream's first output.")] = False
    joins: Annotated[bool, Meta(description="Those words go into the message that holds the results.")] = False
    attaches: Annotated[bool, Meta(description="The user also refers to an uploaded file.")] = False
    image: Annotated[bool, Meta(description="The user also shows an image.")] = False
    result_tokens: Annotated[int, Meta(ge=0, le=MAX_RESULT_TOKENS, description="Pads each tool result by this.")] = 0
    max_output_tokens: Annotated[int, Meta(ge=1, description="The request's limit on output.")] | UnsetType = UNSET
    reply: Annotated[Reply, Meta(description="What the model answers.")] = Reply()
    repeat: Annotated[int, Meta(ge=1, le=MAX_REPEATS, description="How many times all this happens.")] = 1
    stream: Annotated[bool, Meta(description="Ask for the answer as a stream.")] = False
    stored: Annotated[bool, Meta(description="Send only what is new, with previous_response_id.")] = False
    overlaps: Annotated[bool, Meta(description="The answer does not arrive until this thread's next step.")] = False
    down: Annotated[
        Literal["issuer", "others", "all"] | tuple[Text, ...],
        Meta(description="The models that are down: the one that last answered this thread, the rest, all, or a list."),
    ] = ()
    fails: (
        Annotated[Fault, Meta(description="The request first fails in this way. Then the agent sends it again.")]
        | UnsetType
    ) = UNSET
    fails_on: Annotated[
        Literal["all", "issuer"], Meta(description="Where it fails: anywhere, or where this thread was last answered.")
    ] = "all"
    retry_after: Annotated[
        int, Meta(ge=0, le=MAX_LIMIT_SECONDS, description="With 429: the backend asks for this wait, and means it.")
    ] = 0
    side_call: Annotated[
        bool, Meta(description="Asks for the second model, with another system prompt and no tools.")
    ] = False
    gives_up: Annotated[bool, Meta(description="The agent does not send the request that failed again.")] = False
    constraints: fields.HardConstraints = Constraints()
    role: fields.SelectedRole = ""
    budget_tokens: fields.BudgetTokens | UnsetType = UNSET
    store_down: fields.StoreDown = False
    restart: Annotated[bool, Meta(description="The router loses its memory before this step.")] = False
    rekeyed: Annotated[bool, Meta(description="Before this step, no backend can read its reasoning any more.")] = False
    proposal: Annotated[Text, Meta(description="Default: a model that cannot read the thread's state.")] | UnsetType = (
        UNSET
    )
    scores: Annotated[
        dict[str, fields.Fraction], Meta(description="Default: 0.95 for the proposal, and 0.05 for any other model.")
    ] = {}
    at: Annotated[fields.Seconds, Meta(description="In a fleet: the step begins no earlier than this second.")] = 0
    route: Annotated[str, Meta(description="In a fleet: the model that the thread asks for from now on.")] = ""
    replica: Annotated[int, Meta(ge=0, description="In a fleet: who gets its first request. They then take turns.")] = 0
    direct: Annotated[Text, Meta(description="In a fleet: it goes to this backend, past the router.")] | UnsetType = (
        UNSET
    )
    takes_seconds: (
        Annotated[fields.Seconds, Meta(description="How long a model needs. Default: 1 in a fleet, and otherwise 0.")]
        | UnsetType
    ) = UNSET
    patience_seconds: (
        Annotated[fields.Seconds, Meta(description="In a fleet: the client leaves after so long.")] | UnsetType
    ) = UNSET
    tries: Annotated[int, Meta(ge=1, le=100, description="In a fleet: how often the client sends it, at most.")] = 1
    pause_seconds: Annotated[fields.Seconds, Meta(description="In a fleet: the time between two of its requests.")] = 1
    refused: (
        Annotated[
            Literal[RequestError, "safety_in_stream", "unlisted_in_stream"],
            Meta(description="In a fleet: why backends turn this very request down."),
        ]
        | UnsetType
    ) = UNSET
    expected: Annotated[LiveExpectation, Meta(description="Optional. The router never sees this.")] = LiveExpectation()

    @property
    def judges_failures(self) -> bool:
        """Whether the step tests how the router retries, or what its client sees beyond the fact of an error."""
        is_plain = self.fails is UNSET or self.fails in get_args(PlainFault)
        expected = self.expected
        if not is_plain or self.fails_on != "all" or self.retry_after or self.gives_up:
            return True
        return bool(expected.status or expected.error or expected.asked is not UNSET or expected.waited_seconds)

    @property
    def stalls(self) -> bool:
        """Whether a backend waits for its client."""
        return self.leaves or self.reply.trickles or self.fails == "hang"

    @property
    def needs_connections(self) -> bool:
        """Whether it is about headers, or about how a connection flows and ends."""
        return bool(self.stalls or self.takes_seconds or self.headers or self.reply.headers or self.reply.quota)

    @property
    def is_written_in_its_api(self) -> bool:
        """Whether it has fields in the API's own form, which another API may have no name for."""
        return bool(self.settings or self.messages or self.headers or self.reply.fields or self.reply.headers)

    def fleet_flaws(self, fleet: Fleet | None, context: Context) -> Iterator[Flaw]:
        """A fleet has a timeline of its own in place of the fields that script one request's failure."""
        given = [name for name in self.__struct_fields__ if getattr(self, name) != getattr(_PLAIN_STEP, name)]
        if fleet is None:
            yield from (
                Flaw((name,), f"{name} needs a fleet", at_key=True) for name in given if name in _ONLY_IN_A_FLEET
            )
            return
        for name in given:
            if name not in _ONLY_IN_A_FLEET | _ALSO_IN_A_FLEET:
                yield Flaw((name,), f"a fleet does not play {name}", at_key=True)
        for name in Reply.__struct_fields__:
            if name not in _OF_A_REPLY_IN_A_FLEET and getattr(self.reply, name) != getattr(_PLAIN_STEP.reply, name):
                yield Flaw(("reply", name), f"a fleet does not play {name}", at_key=True)
        for name in stated(self.expected):
            if name not in _EXPECTED_IN_A_FLEET:
                yield Flaw(("expected", name), f"a fleet does not observe {name}", at_key=True)
        routes = fleet.all_routes(tuple(context.config.models))
        if self.route and self.route not in routes:
            yield Flaw(("route",), f"the route {quoted(self.route)} is not declared", suggestion(self.route, routes))
        yield from context.undeclared(("direct",), self.direct)

    def flaws(self, context: Context) -> Iterator[Flaw]:
        for field in ("after", "again"):
            if (name := getattr(self, field)) and name not in context.earlier:
                yield Flaw((field,), f"no earlier step has the id {quoted(name)}", suggestion(name, context.earlier))
        context.earlier.append(self.id)
        for index, name in enumerate(() if isinstance(self.down, str) else self.down):
            yield from context.undeclared(("down", index), name)
        for name in self.scores:
            yield from context.undeclared(("scores", name), name, at_key=True)
        yield from context.undeclared(("proposal",), self.proposal)
        yield from context.eligibility_flaws(self.constraints, self.role)
        yield from self.expected.flaws(context)
        adds = any(getattr(self, name) for name in _ADD_TO_A_HISTORY)
        for wrong, field, message in (
            (self.coverage, "coverage", "tags are for scripted turns; a live step is judged by the invariants"),
            (self.again and adds, "again", "again repeats a request unchanged"),
            (self.overlaps and self.repeat > 1, "overlaps", "a step that overlaps cannot repeat"),
            (self.fails in STREAM_FAILURES and not self.stream, "fails", f"{self.fails} needs stream: true"),
            (self.retry_after and self.fails != 429, "retry_after", "retry_after needs fails: 429"),
            (self.fails_on != "all" and not self.fails, "fails_on", "fails_on needs fails"),
            (self.side_call and self.reply.calls, "side_call", "a side call has no tools, so its reply calls none"),
            (self.gives_up and not self.fails, "gives_up", "gives_up needs fails"),
            (self.joins and not self.says, "joins", "joins needs says"),
            (self.joins and self.messages, "joins", "messages would stand between the results and the words"),
            (self.leaves and not self.stream, "leaves", "leaves needs stream: true"),
            (self.leaves and (self.fails or self.overlaps), "leaves", "a client that leaves needs a plain answer"),
            (self.side_call and self.tools, "side_call", "a side call has no tools"),
        ):
            if wrong:
                yield Flaw((field,), message, at_key=True)
        names = [tool.name for tool in self.tools or ()]
        for index, name in enumerate(names):
            if name in names[:index]:
                yield Flaw(("tools", index, "name"), f"the tool {quoted(name)} is declared twice")
        yield from _header_flaws(self.headers)
        yield from (flaw.under("reply") for flaw in _reply_flaws(self.reply, is_stream=self.stream))


def _reply_flaws(reply: Reply, *, is_stream: bool) -> Iterator[Flaw]:
    if reply.trickles and not is_stream:
        yield Flaw(("trickles",), "trickles needs stream: true", at_key=True)
    if reply.arguments is not None and not reply.calls:
        yield Flaw(("arguments",), "arguments needs calls", at_key=True)
    if reply.truncated and reply.calls:
        yield Flaw(("truncated",), "an answer that meets its limit has no whole calls", at_key=True)
    if reply.usage and (reply.usage.cached > reply.usage.input or reply.usage.reasoning > reply.usage.output):
        yield Flaw(("usage",), "cached is a part of input, and reasoning a part of output", at_key=True)
    yield from _header_flaws(reply.headers)


def _header_flaws(headers: dict[str, str]) -> Iterator[Flaw]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            yield Flaw(("headers", name), f"{quoted(name)} is no header's name in lower case", at_key=True)
        elif not (value.strip() and value.isascii() and value.isprintable()):
            yield Flaw(("headers", name), "a header's value is one line of ASCII")
        elif name in _NOT_PASSED_ON:
            yield Flaw(("headers", name), f"no router passes {name} on as it came", at_key=True)


_PLAIN_STEP = LiveStep(id="")
