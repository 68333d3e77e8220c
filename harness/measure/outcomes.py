"""What happened in each turn, as JSON Lines. Each is written as it arrives, so that an interruption loses none."""

import os
import secrets
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.documents.files import read_bytes
from harness.documents.typed import Value
from harness.measure.plan import Plan, part_name
from harness.policy import Usage
from harness.support.files import write_atomically
from harness.support.problems import InvalidInputError, Position, Problem

ENDLESS_LOOP = "the tool loop went on past"
ENDLESS_TASK = "the program went on past"
"""An error that starts with one of these two is the model's own doing. Any other is a failed request."""


class MeteredRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One request."""

    seconds: float
    first_token_seconds: float | None = None
    model: str = ""
    backend: str = ""
    """The backend that served it, if the arm is our proxy."""
    usage: Usage | None = None
    is_free: bool = False
    """Providers do not bill a request that they refuse with an HTTP error."""

    def usages(self) -> list[tuple[str, Usage]]:
        """Each model that ran for this request, with its tokens."""
        if self.usage is None:
            return []
        return [(usage.model or self.model, usage) for usage in self.usage.billed()]


class Header(Struct, frozen=True, kw_only=True, omit_defaults=True):
    schema_version: Literal["routing-harness-measure-outcomes.v1"]
    plan: dict[str, str]
    """The fingerprint of each part of the plan."""
    run: str
    """A random id that goes into the prompts' marks, so that no earlier run has warmed this one's cache."""
    unfinished: tuple[MeteredRequest, ...] = ()
    """The requests of turns and tasks that were stopped. They have no outcome, but count towards the caps."""


def cost_of(exchanges: Iterable[MeteredRequest], plan: Plan) -> float | None:
    """None where a price or a count of tokens is missing."""
    total = 0.0
    for exchange in exchanges:
        if exchange.usage is None and not exchange.is_free:
            return None
        for model, usage in exchange.usages():
            prices = plan.prices_of(model)
            if prices is None or (cost := usage.cost(prices)) is None:
                return None
            total += cost
    return total


class TaskRun(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a session's program went."""

    status: int | None
    """It is None if the program was ended at its time limit."""
    seconds: float
    output: tuple[str, ...] = ()
    """The last lines that it wrote, unless it solved its task."""
    moves_in_loops: int = 0
    failed_requests: int = 0
    unanswered_requests: int = 0
    """The requests that failed, and that no retry made good."""


class Play(NamedTuple):
    """One session through one arm."""

    arm: str
    session: str
    repeat: int


class Outcome(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The result of one turn, or of a whole task."""

    arm: str
    session: str
    repeat: int
    turn: int
    solved: bool
    error: str = ""
    answer: str = ""
    forbidden_calls: tuple[str, ...] = ()
    """The tool of each call that the turn did not allow."""
    exchanges: tuple[MeteredRequest, ...]
    history: list[dict[str, Any]]
    """What the turn added, from which a resumed run goes on."""
    task: TaskRun | None = None

    @property
    def is_lost(self) -> bool:
        """Whether a request failed, so that the turn does not show what the model would have done."""
        return bool(self.error) and not self.error.startswith((ENDLESS_LOOP, ENDLESS_TASK))

    def cost(self, plan: Plan) -> float | None:
        return cost_of(self.exchanges, plan)


class Outcomes:
    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.header = header
        self.by_play: dict[Play, list[Outcome]] = {}

    def __iter__(self) -> Iterator[Outcome]:
        return (outcome for outcomes in self.by_play.values() for outcome in outcomes)

    def of(self, play: Play) -> list[Outcome]:
        return self.by_play.setdefault(play, [])

    def add(self, outcome: Outcome) -> None:
        with self.path.open("ab") as file:
            file.write(msgspec.json.encode(outcome) + b"\n")
        self.of(Play(outcome.arm, outcome.session, outcome.repeat)).append(outcome)

    def add_unfinished(self, requests: Sequence[MeteredRequest]) -> None:
        if requests:
            self.header = replace(self.header, unfinished=(*self.header.unfinished, *requests))
            _, _, lines = read_bytes(self.path).partition(b"\n")
            write_atomically(self.path, msgspec.json.encode(self.header) + b"\n" + lines)


def begin(path: Path, plan: Plan) -> tuple[Outcomes, Path | None]:
    """Starts a new file. An earlier one was paid for, so it is moved aside, and its new path is returned too."""
    moved = None
    if path.is_file():
        names = (path.with_name(f"{path.name}.{number}") for number in count(1))
        moved = path.rename(next(name for name in names if not os.path.lexists(name)))
    header = Header(
        schema_version="routing-harness-measure-outcomes.v1", plan=plan.fingerprints(), run=secrets.token_hex(8)
    )
    write_atomically(path, msgspec.json.encode(header) + b"\n")
    return Outcomes(path, header), moved


def resume(path: Path, plan: Plan) -> Outcomes:
    """Reads an earlier run's outcomes. Raises `InvalidInputError` if they are damaged, or of another plan."""
    data = read_bytes(path)
    lines = data.removeprefix(BOM_UTF8).splitlines() or [b""]
    # A run that is killed may leave its last line unfinished.
    if len(lines) > 1 and not data.endswith((b"\n", b"\r")) and not _is_json(lines[-1]):
        lines.pop()
    outcomes = Outcomes(path, _decoded(path, 1, lines[0], Header))
    numbered = enumerate(lines[1:], 2)
    played = {number: _decoded(path, number, line, Outcome) for number, line in numbered if line.strip()}
    _refuse_another_plan(path, outcomes.header, plan, played.values())
    lengths = {session.id: session.turn_count for session in plan.sessions}
    for number, one in played.items():
        earlier = outcomes.of(Play(one.arm, one.session, one.repeat))
        is_planned = one.arm in plan.arms and 0 <= one.repeat < plan.repeats and (one.exchanges or one.task)
        is_next_turn = one.turn == len(earlier) and one.turn < lengths.get(one.session, 0)
        if not (is_planned and is_next_turn):
            raise InvalidInputError({str(path): [Problem(Position(number), "this outcome is out of its place")]})
        earlier.append(one)
    header = replace(outcomes.header, plan=plan.fingerprints())
    if header != outcomes.header or not data.endswith(b"\n"):
        outcomes.header = header
        write_atomically(path, b"".join(msgspec.json.encode(line) + b"\n" for line in (header, *played.values())))
    return outcomes


def _refuse_another_plan(path: Path, header: Header, plan: Plan, played: Collection[Outcome]) -> None:
    """An arm or a session that has no outcome yet may change, and more may be added."""
    now = plan.fingerprints()
    used = [name for name in header.plan if name in Plan.__struct_fields__]
    used += [name for one in played for name in (part_name("arm", one.arm), part_name("session", one.session))]
    if changed := next((name for name in used if header.plan.get(name) != now.get(name)), None):
        hint = "put it back, or leave out --resume to start afresh"
        raise InvalidInputError.about(path, f"these outcomes are of another plan: {changed} has changed", hint)


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _decoded(path: Path, number: int, line: bytes, kind: type[Value]) -> Value:
    try:
        return msgspec.json.decode(line, type=kind)
    except (ValueError, RecursionError) as error:
        problem = Problem(Position(number), f"this is not a line of a run's outcomes: {error}")
        raise InvalidInputError({str(path): [problem]}) from None
