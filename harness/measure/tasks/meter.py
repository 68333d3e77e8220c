"""Sends the requests of one run of a program to its arm, and keeps count of them."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec.structs import replace

from harness.measure.caps import Caps
from harness.measure.client import AnswerSink, ArmClient, ArmRequest
from harness.measure.outcomes import MeteredRequest
from harness.providers.apis import HISTORY_FIELD, parts_of, reply_parts
from harness.providers.parts import Api, Json, Part, json_bytes, name_of, of_kind


@dataclass
class _Entry:
    """One request that a provider would bill."""

    question: int
    """The hash of its history's last entry, which a retry has too."""
    answered_calls: list[str]
    """The keys of the calls whose results it brings."""
    exchange: MeteredRequest | None = None
    error: str = ""
    made_calls: list[str] = field(default_factory=list)


class Meter:
    def __init__(self, client: ArmClient, caps: Caps, proposal_at: Callable[[int], str]) -> None:
        self.client = client
        self.mark = f"{secrets.randbelow(10**10):010}"
        """Each run has a new mark, since an interrupted task starts again and must not find its own cache warm."""
        self._caps = caps
        self._proposal_at = proposal_at
        self._entries: list[_Entry] = []

    async def pass_on(self, request: ArmRequest, sink: AnswerSink) -> None:
        """A request that is not billed by its tokens is not counted. Raises `TargetError`."""
        await self.client.send(request, self.mark, "", sink)

    async def send(self, request: ArmRequest, asked: Json, sink: AnswerSink) -> None:
        """`asked` is the body as the program wrote it. Raises `TargetError` or `CappedError`."""
        self._caps.count_request()
        proposal = self._proposal_at(len(self._entries))
        entry = _Entry(_question_in(request.api, asked), _answered_calls(request.api, asked))
        self._entries.append(entry)
        exchange, whole, entry.error = await self.client.send(request, self.mark, proposal, sink)
        if whole:
            entry.made_calls = [_key(request.api, call) for call in of_kind(reply_parts(request.api, whole), "call")]
        if exchange.usage and not exchange.model and request.path.partition("?")[0].endswith("/compact"):
            exchange = replace(exchange, model=self._latest_model())
        entry.exchange = exchange
        self._caps.add_cost([exchange])

    def exchanges(self) -> tuple[MeteredRequest, ...]:
        """The requests that have ended, in the order in which they were sent."""
        return tuple(entry.exchange for entry in self._entries if entry.exchange)

    def failed_requests(self) -> int:
        return sum(bool(entry.error) for entry in self._entries)

    def lasting_errors(self) -> list[str]:
        """The last error of each request that no retry made good."""
        errors: dict[int, str] = {}
        for entry in self._entries:
            errors[entry.question] = entry.error
        return [error for error in errors.values() if error]

    def moves_in_loops(self) -> int:
        """Matches each result with its own call, since side calls and other agents come between the two."""
        callers: dict[str, tuple[str, str]] = {}
        moves = 0
        for entry in self._entries:
            if entry.exchange and not entry.error:
                server = (entry.exchange.model, entry.exchange.backend)
                if any(callers.get(call, server) != server for call in entry.answered_calls):
                    moves += 1
                callers |= dict.fromkeys(entry.made_calls, server)
        return moves

    def _latest_model(self) -> str:
        """The answer to a compaction names no model, and is priced as the conversation was."""
        named = (exchange.model for exchange in reversed(self.exchanges()) if exchange.model)
        return next(named, self.client.arm.model)


def _question_in(api: Api, body: Json) -> int:
    """A client may retry without a stream, or without its reasoning. The newest entry stays the same."""
    history = body.get(HISTORY_FIELD[api])
    return hash(json_bytes(history[-1:] if isinstance(history, list) else history))


def _answered_calls(api: Api, body: Json) -> list[str]:
    newest_first = reversed(of_kind(parts_of(api, body), "text", "call", "result"))
    return [_key(api, result) for result in takewhile(lambda part: part.kind == "result", newest_first)]


def _key(api: Api, part: Part) -> str:
    """What a call and its result share. In Gemini that is the tool's name, since a client may make up the id."""
    if api != "gemini":
        return part.id
    return name_of(part) if part.kind == "call" else part.at
