"""The two kinds of router that can be priced: a gateway over HTTP, and a target that is told what is proposed."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from itertools import count
from typing import NamedTuple, Protocol

from msgspec.structs import asdict, replace

from harness.cost.bill import DEFAULT_PRICES, Place
from harness.policy import Config, Message, Model
from harness.providers.apis import parts_of
from harness.providers.emulator import Providers
from harness.providers.parts import Api, Backend, Json, Part, of_kind
from harness.replay.live import dispatch
from harness.replay.live.hosting import backend_urls
from harness.support.prices import Prices
from harness.support.problems import InvalidInputError
from harness.targets import Attempt, BackendReply, Response, Setup, Target, TargetError, Turn, TurnAnswer
from harness.targets.gateway.target import Gateway, Hosted
from harness.targets.protocol import connect, tell
from harness.targets.proxy.target import Proxy
from harness.targets.schemes import TargetName, open_target

_WRONG_ADDRESS = (401, 403, 404)
_MAX_ERROR = 300


class Router(Protocol):
    api: Api
    evidence: str
    backends: Mapping[str, Backend]
    baseline_prices: Prices
    first_error: str
    """Why it first left a request without an answer."""

    def prices_at(self, place: Place) -> Prices: ...

    def host(self, name: str, make_backends: Callable[[str], Hosted]) -> tuple[Hosted, str]:
        """One session's backends, and the mark by which they know its requests."""

    def send(self, turn: Turn, backends: Providers) -> Sequence[Json]:
        """The body or the events that the client gets."""


class Proposals(NamedTuple):
    """What a router of models would like: to send a share of the requests to a small one."""

    small_share: float = 0.3
    small_price: float = 0.6


@contextmanager
def open_router(name: TargetName, timeout: float, api: Api | None, proposals: Proposals) -> Iterator[Router]:
    """Raises InvalidInputError for a file that does not serve the API."""
    files = [file for file in name.gateway_files() if api in (None, *file.apis)] if name.is_gateway else []
    if name.is_gateway and not files:
        raise InvalidInputError.about(name.file, f"it does not serve {api}", "leave --api out")
    with closing(open_target(name, timeout)) as target:
        if isinstance(target, Proxy):
            lanes = [lane for lane in target.plan.lanes if lane in files]
            lane = max(lanes, key=lambda lane: len(lane.backends))
            if lane.unpriced:
                hint = "give output and cached_input, or no prices"
                raise InvalidInputError.about(name.file, f"the prices of {lane.unpriced[0]} are not complete", hint)
            yield GatewayRouter(target.start(lane), api, f"the proxy on {target.name}, on {lane.label}")
        elif isinstance(target, Gateway):
            yield GatewayRouter(target, api, f"the gateway of {target.name}")
        else:
            yield TargetRouter(target, api, proposals)


class GatewayRouter:
    def __init__(self, gateway: Gateway, api: Api | None, evidence: str) -> None:
        self._gateway = gateway
        self.api: Api = api or gateway.file.apis[0]
        self.evidence = evidence
        self.backends: Mapping[str, Backend] = gateway.file.backends
        asked_for = gateway.file.model_in(self.api, is_side_call=False)
        self.baseline_prices = self.prices_at(Place(next(iter(self.backends)), asked_for))
        self.first_error = ""
        self._has_answered = False

    def prices_at(self, place: Place) -> Prices:
        backend = self._gateway.file.backends[place.backend]
        by_model = (prices for pattern, prices in backend.model_prices.items() if fnmatchcase(place.model, pattern))
        return next(by_model, backend.prices or DEFAULT_PRICES)

    def host(self, name: str, make_backends: Callable[[str], Hosted]) -> tuple[Hosted, str]:
        return self._gateway.host(make_backends, name)

    def send(self, turn: Turn, backends: Providers) -> Sequence[Json]:
        from harness.targets.gateway.client import Call  # It needs aiohttp, which opening the gateway has checked.

        answers: list[TurnAnswer] = []
        place = f"request {turn.number + 1} of a session"
        self._gateway.send_all([Call(place, turn, True, False, lambda: backends.journal, answers.append)], 1)
        reply = answers[0].relayed
        assert reply
        if reply.status in _WRONG_ADDRESS and not self._has_answered:
            hint = "check the file's url and model, and ROUTING_HARNESS_KEY"
            raise TargetError(f"the gateway refused the first request with status {reply.status}: {hint}")
        self._has_answered = True
        if not (answers[0].response and backends.journal):
            self.first_error = self.first_error or self._error_in(reply)
        return answers[0].response

    def _error_in(self, reply: BackendReply) -> str:
        if reply.breaks:
            return "its connection broke"
        if reply.status == 200:
            return "no backend of the file was asked"
        return f"status {reply.status} {self._gateway.redact(reply.body)[:_MAX_ERROR]}"


class TargetRouter:
    """It has a large model and a small one. Each target gets the same proposals."""

    def __init__(self, target: Target, api: Api | None, proposals: Proposals) -> None:
        self._target = target
        self._share = proposals.small_share
        self.api: Api = api or "anthropic-messages"
        self.evidence = (
            f"{target.capabilities.evidence.partition(';')[0]}. It is asked to send {proposals.small_share:.0%} of the "
            f"requests to a model at {proposals.small_price:g} of the price"
        )
        self.baseline_prices = DEFAULT_PRICES
        full = {name: price for name, price in asdict(DEFAULT_PRICES).items() if price is not None}
        small = Prices(**{name: price * proposals.small_price for name, price in full.items()})
        self._prices = {"large": DEFAULT_PRICES, "small": small}
        self.backends: Mapping[str, Backend] = dict.fromkeys(self._prices, Backend())
        self.first_error = ""
        self._numbers = count()
        self._chance = random.Random(0)
        self._serving: tuple[Turn, Providers] | None = None
        target.reset(Setup(config=Config(models={name: Model() for name in self._prices})))
        connect(target, self._backend_reply)

    def prices_at(self, place: Place) -> Prices:
        return self._prices[place.backend]

    def host(self, name: str, make_backends: Callable[[str], Hosted]) -> tuple[Hosted, str]:
        mark = f" ({name[-12:]})"
        return make_backends(mark), mark

    def send(self, turn: Turn, backends: Providers) -> Sequence[Json]:
        capabilities = self._target.capabilities
        proposal = "small" if self._chance.random() < self._share else "large"
        turn = replace(
            turn,
            number=next(self._numbers),
            proposal=proposal,
            scores={name: float(name == proposal) for name in self.backends},
            backends=backend_urls(backends) if capabilities.calls_backends else {},
        )
        self._serving = turn, backends
        reads_the_api = self.api in capabilities.honours
        answer = self._target.handle(turn if reads_the_api else _with_plain_messages(turn))
        assert isinstance(answer, TurnAnswer)
        for model in filter(None, (answer.model, *(attempt.model for attempt in answer.other_attempts))):
            if model not in self.backends:
                raise TargetError(f"the target chose {model!r}, and the candidates are large and small")
        if capabilities.calls_backends or dispatch.has_made_its_attempts(backends, answer):
            payloads: Sequence[Json] = answer.response
        elif (payloads := dispatch.make_attempts(backends, turn, answer)) and reads_the_api:
            tell(self._target, Response(turn=turn.number, payloads=tuple(payloads)))
        if not payloads:
            self.first_error = self.first_error or answer.explanation or "the target rejected it"
        return payloads

    def _backend_reply(self, attempt: Attempt) -> BackendReply:
        assert self._serving
        turn, backends = self._serving
        assert turn.request
        return dispatch.backend_reply(backends, self.api, attempt, stream=turn.request.stream)


def _with_plain_messages(turn: Turn) -> Turn:
    assert turn.request
    parts = of_kind(parts_of(turn.request.api, turn.request.body), "system", "user", "text", "call", "result")
    return replace(turn, request=None, live=False, messages=tuple(map(_message, parts)))


def _message(part: Part) -> Message:
    if part.kind in ("text", "call"):
        return Message(role="assistant", text=part.text, tool_call_id=part.id)
    if part.kind == "result":
        return Message(role="tool", text=part.text, tool_call_id=part.id)
    return Message(role="system" if part.kind == "system" else "user", text=part.text)
