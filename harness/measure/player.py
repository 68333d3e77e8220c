"""Plays the sessions through the arms, so that no arm is favoured."""

import asyncio
import json
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, aclosing
from hashlib import sha256
from pathlib import Path

import aiohttp
from msgspec.structs import replace

from harness.documents.backends import secret
from harness.measure.caps import Caps
from harness.measure.client import ArmClient
from harness.measure.outcomes import ENDLESS_LOOP, MeteredRequest, Outcome, Outcomes, Play
from harness.measure.plan import Plan
from harness.measure.sessions import Session, Turn
from harness.measure.tasks.meter import Meter
from harness.measure.tasks.program import run_task
from harness.providers.apis import APIS, reply_parts
from harness.providers.parts import Json, Part, Tool, call_of, call_text, mapping, name_of, of_kind
from harness.support.addresses import address_of
from harness.support.connections import Connections
from harness.support.text import counted, encodable
from harness.targets import TargetError
from harness.targets.gateway.process import started

_CONNECT_SECONDS = 15


def schedule(plan: Plan) -> list[tuple[Session, list[Play]]]:
    """All arms play a session before the next begins, so a busy hour hits them alike. They take turns to go first."""
    chance = random.Random(plan.seed)
    blocks = list[tuple[Session, list[Play]]]()
    for repeat in range(plan.repeats):
        for session in chance.sample(plan.sessions, len(plan.sessions)):
            if (shift := len(blocks) % len(plan.arms)) == 0:
                arms = chance.sample(list(plan.arms), len(plan.arms))
            blocks.append((session, [Play(arm, session.id, repeat) for arm in arms[shift:] + arms[:shift]]))
    return blocks


def play_plan(plan: Plan, folder: Path, outcomes: Outcomes, on_turn: Callable[[], object]) -> None:
    """Plays the turns that `outcomes` lacks. Raises `TargetError` or `CappedError`."""
    keys = sorted(filter(None, {secret(arm.key_env) for arm in plan.arms.values()}), key=len, reverse=True)
    with ExitStack() as running:
        for name, arm in plan.arms.items():
            address = address_of(arm.url)
            assert address
            try:
                if arm.start:
                    running.enter_context(started(arm.start, folder, address, plan.timeout_seconds))
            except TargetError as error:
                said = tuple(_without(keys, line) for line in error.stderr)
                raise TargetError(_without(keys, f"the arm {name} failed to start: {error}"), said) from None
        asyncio.run(_Player(plan, folder, keys, outcomes, on_turn).play_all())


def _without(keys: list[str], text: str) -> str:
    for key in keys:
        text = text.replace(key, "[key]")
    return text


class _Player:
    def __init__(
        self, plan: Plan, folder: Path, keys: list[str], outcomes: Outcomes, on_turn: Callable[[], object]
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._keys = keys
        self._outcomes = outcomes
        self._on_turn = on_turn
        self._caps = Caps(plan, outcomes)
        self._clients: dict[str, ArmClient] = {}
        self._under_way: dict[Play, Callable[[], Sequence[MeteredRequest]]] = {}
        """For each play, what gives the requests that no outcome has yet."""

    async def play_all(self) -> None:
        plan = self._plan
        blocks = iter(schedule(self._plan))
        timeout = aiohttp.ClientTimeout(total=plan.timeout_seconds, sock_connect=_CONNECT_SECONDS)
        async with aclosing(Connections(timeout=timeout)) as connections:
            self._clients = {name: ArmClient(plan, name, connections, self._keys) for name in plan.arms}
            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in range(plan.concurrency):
                        workers.create_task(self._play_some(blocks))
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            finally:
                self._outcomes.add_unfinished([one for requests in self._under_way.values() for one in requests()])

    async def _play_some(self, blocks: Iterator[tuple[Session, list[Play]]]) -> None:
        for session, plays in blocks:
            for play in plays:
                for number in range(len(self._outcomes.of(play)), session.turn_count):
                    if session.run:
                        outcome = await self._task(play, session.run)
                    else:
                        outcome = await self._turn(play, number, session.turns[number])
                        self._caps.add_cost(outcome.exchanges)
                    self._outcomes.add(outcome)
                    del self._under_way[play]
                    self._on_turn()

    async def _task(self, play: Play, command: tuple[str, ...]) -> Outcome:
        self._caps.check()
        meter = Meter(self._clients[play.arm], self._caps, lambda step: self._proposal(play, 0, step))
        self._under_way[play] = meter.exchanges
        return await run_task(self._plan, self._folder, self._keys, play, command, meter)

    async def _turn(self, play: Play, number: int, turn: Turn) -> Outcome:
        api = self._plan.api_of(play.arm)
        exchanges: list[MeteredRequest] = []
        self._under_way[play] = exchanges.copy
        called: list[str] = []
        forbidden: list[str] = []
        asked = APIS[api].render([Part("user", turn.says)])

        def ending(history: list[Json], *, answer: str = "", error: str = "") -> Outcome:
            return Outcome(
                **play._asdict(),
                turn=number,
                solved=not error and not forbidden and turn.answer.is_met_by(answer, called),
                error=error,
                answer=encodable(answer),
                forbidden_calls=tuple(map(encodable, forbidden)),
                exchanges=tuple(exchanges),
                history=json.loads(encodable(json.dumps(history, ensure_ascii=False))),
            )

        added = list(asked)
        for step in range(self._plan.rounds):
            self._caps.count_request()
            mark = self._mark(play)
            proposal = self._proposal(play, number, step)
            exchange, whole, error = await self._clients[play.arm].ask(self._body(play, added), mark, proposal)
            exchanges.append(exchange)
            if whole is None:
                return ending(asked, error=error)
            parts = reply_parts(api, whole)
            returned = APIS[api].returned(whole)
            if not (calls := of_kind(parts, "call")):
                # A provider refuses a history in which the model says nothing.
                answer = "".join(part.text for part in of_kind(parts, "text"))
                return ending(added + returned if answer.strip() else added, answer=answer)
            called += map(name_of, calls)
            forbidden += [name_of(call) for call in calls if not turn.allows(name_of(call), _arguments(call) or {})]
            added += returned + APIS[api].render([self._result(turn, call) for call in calls])
        return ending(asked, error=f"{ENDLESS_LOOP} {counted(self._plan.rounds, 'request')}")

    def _body(self, play: Play, added: list[Json]) -> Json:
        """A cache goes by the start of a prompt, where some providers put the tools. So the mark opens both."""
        plan = self._plan
        adapter = APIS[self._plan.api_of(play.arm)]
        mark = f"[{self._mark(play)}]"
        tools = [
            Tool(tool.name, tool.description if place else f"{mark} {tool.description}", tool.parameters)
            for place, tool in enumerate(plan.tools)
        ]
        earlier = [entry for outcome in self._outcomes.of(play) for entry in outcome.history]
        history = adapter.render(list(_examples(plan))) + earlier + added
        return adapter.request(history, "", system=f"{mark} {plan.system}".strip(), tools=tools, stream=plan.stream)

    def _mark(self, play: Play) -> str:
        """No other play has this mark, so none warms this one's cache. Digits give every mark as many tokens."""
        return str(int.from_bytes(sha256(repr((self._outcomes.header.run, *play)).encode()).digest()))[-10:]

    def _proposal(self, play: Play, turn: int, step: int) -> str:
        arm = self._plan.arms[play.arm]
        if not arm.proposals:
            return ""
        moment = (0, 0) if arm.proposes_once else (turn, step)
        seed = repr((self._plan.seed, play.session, play.repeat, *moment))
        return random.Random(seed).choice(arm.proposals)

    def _result(self, turn: Turn, call: Part) -> Part:
        name = name_of(call)
        if (arguments := _arguments(call)) is None:
            return Part("result", "The arguments are not JSON.", call.id, at=name)
        scripted = (one.result for one in turn.results if one.fits(name, arguments))
        otherwise = (tool.otherwise for tool in self._plan.tools if tool.name == name)
        return Part("result", next(scripted, "") or next(otherwise, "There is no such tool."), call.id, at=name)


def _arguments(call: Part) -> Json | None:
    try:
        return mapping(call_of(call)[1])
    except (ValueError, RecursionError):
        return None


def _examples(plan: Plan) -> Iterator[Part]:
    def messages() -> Iterator[Part]:
        for number, example in enumerate(plan.examples):
            yield Part("user", example.says)
            for place, one in enumerate(example.results):
                call_id = f"call{number:03}{place:02}"  # Mistral demands nine letters and digits.
                yield Part("call", call_text(one.tool, one.arguments), call_id)
                yield Part("result", one.result, call_id, at=one.tool)
            yield Part("text", example.reply)

    return (replace(part, message=number) for number, part in enumerate(messages()))
