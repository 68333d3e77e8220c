"""The two kinds of router that can be priced: a gateway over HTTP, and a target that is told what is proposed."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from msgspec.structs import asdict, replace

from harness.cost.bill import DEFAULT_PRICES, Place
from harness.policy import Config, Message, Model
from harness.providers.apis import parts_of
from harness.providers.emulator import Providers
from harness.providers.parts import Api, Backend, Json, Part, of_kind
from harness.replay.live import dispatch
from harness.support.addresses import WRONG_ADDRESS
from harness.support.prices import Prices, prices_for
from harness.support.problems import InvalidInputError
from harness.targets import Attempt, BackendReply, Response, Setup, Target, TargetError, Turn, TurnAnswer
from harness.targets.gateway.file import GatewayFile
from harness.targets.gateway.target import Gateway, Hosted, gateway_of
from harness.targets.protocol import connect, tell
from harness.targets.proxy.plan import Lane
from harness.targets.proxy.target import Proxy, plan_of
from harness.targets.schemes import GATEWAY, PROXY, TargetName, open_target

_File = TypeVar("_File", bound=GatewayFile)
_MAX_ERROR = 300


class Router(Protocol):
    api: Api
    evidence: str
    backends: Mapping[str, Backend]
    baseline_prices: Prices
    first_error: str
    """Why it first left a request without an answer."""
    warnings: list[str]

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
def open_router(
    name: TargetName, timeout: float, api: Api | None, model: str, proposals: Proposals
) -> Iterator[Router]:
    """Raises InvalidInputError for a file that does not serve the API or the model."""
    path = Path(name.argument)
    if name.scheme == PROXY:
        lane = _widest_lane(path, api, model)
        with closing(Proxy(path, timeout)) as proxy:
            yield GatewayRouter(
                proxy.start(lane, keeps_weights=True), api, f"the proxy on {proxy.name}, on {lane.label}"
            )
    elif name.scheme == GATEWAY:
        (file,) = _those_in(api, name.gateway_files(), path)
        with closing(gateway_of(replace(file, model=model or file.model), path, timeout)) as gateway:
            yield GatewayRouter(gateway, api, f"the gateway of {gateway.name}")
    else:
        with closing(open_target(name, timeout)) as target:
            yield TargetRouter(target, api, proposals)


def _those_in(api: Api | None, files: Sequence[_File], path: Path) -> list[_File]:
    if speaking := [file for file in files if api in (None, *file.apis)]:
        return speaking
    raise InvalidInputError.about(path, f"it does not serve {api}", "leave --api out")


def _widest_lane(path: Path, api: Api | None, model: str) -> Lane:
    lane = max(_those_in(api, plan_of(path, model).lanes, path), key=lambda lane: len(lane.backends))
    if lane.is_priced_by_model and not model and lane.model != lane.route:
        raise InvalidInputError.about(path, "its prices depend on the model", "name one with --model")
    if lane.unpriced:
        hint = "give output and cached_input, or no prices"
        raise InvalidInputError.about(path, f"the prices of {lane.unpriced[0]} are not complete", hint)
    return lane


class GatewayRouter:
    def __init__(self, gateway: Gateway, api: Api | None, evidence: str) -> None:
        self._gateway = gateway
        self.api: Api = api or gateway.file.apis[0]
        self.evidence = evidence
        self.backends: Mapping[str, Backend] = gateway.file.backends
        self.warnings: list[str] = []
        asked_for = gateway.file.model_in(self.api, is_side_call=False)
        self.baseline_prices = self.prices_at(Place(next(iter(self.backends)), asked_for))
        self.first_error = ""
        self._has_answered = False

    def prices_at(self, place: Place) -> Prices:
        backends = self._gateway.file.backends
        backend = backends[place.backend]
        prices = prices_for(place.model, backend.model_prices, backend.prices)
        if prices is None and any(other.prices or other.model_prices for other in backends.values()):
            self._warn(
                f"{place.backend} has no prices for {place.model}, so it costs the defaults. "
                "The result is wrong unless the file's other prices are on their scale."
            )
        if prices and prices.prompt and prices.cached_input == prices.prompt and prices.cache_write is None:
            self._warn(f"{place.backend} has no lower price for cached_input, so a lost cache costs nothing there.")
        return prices or DEFAULT_PRICES

    def _warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def host(self, name: str, make_backends: Callable[[str], Hosted]) -> tuple[Hosted, str]:
        return self._gateway.host(make_backends, name)

    def send(self, turn: Turn, backends: Providers) -> Sequence[Json]:
        # It needs aiohttp, which opening the gateway has checked.
        from harness.targets.gateway.client import GatewayCall

        answers: list[TurnAnswer] = []
        place = f"request {turn.number + 1} of a session"
        self._gateway.send_all([GatewayCall(place, turn, True, False, lambda: backends.journal, answers.append)], 1)
        reply = answers[0].relayed
        assert reply
        if reply.status in WRONG_ADDRESS and not self._has_answered:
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
        self.warnings: list[str] = []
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
            backends=dispatch.backend_urls(backends) if capabilities.calls_backends else {},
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
