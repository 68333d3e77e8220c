"""The plan, `routing-harness-measure.v1`."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from harness.documents.backends import secret_flaws, url_flaws
from harness.documents.flaw import Flaw
from harness.documents.typed import read_typed
from harness.measure.sessions import Example, Session, Text, Tool, read_sessions, session_flaws, tool_flaws
from harness.providers.parts import Api
from harness.support.prices import Price, Prices
from harness.targets.gateway.file import command_flaws, header_flaws

_SET_BY_THE_PLAN = (
    "model",
    "messages",
    "input",
    "contents",
    "tools",
    "stream",
    "system",
    "instructions",
    "systemInstruction",
)
_NOT_FINGERPRINTED = (
    *("prices", "accept", "max_requests", "max_cost", "repeats"),
    *("arms", "sessions", "sessions_file"),  # Each arm and each session has a fingerprint of its own.
)


class Arm(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """An endpoint: one model, our proxy, or any gateway."""

    url: Annotated[Text, Meta(description="Its base URL, with or without the API's version.")]
    model: Annotated[Text, Meta(description="The model to ask it for.")]
    api: Annotated[Api | None, Meta(description="The API that it speaks. Default: the plan's.")] = None
    key_env: Annotated[str, Meta(description="The environment variable that holds its key.")] = ""
    headers: Annotated[
        dict[str, str], Meta(description="Sent with each request, with {session} and {key} filled in.")
    ] = {}
    body: Annotated[dict[str, Any], Meta(description="More fields for its requests, over the plan's.")] = {}
    proposals: Annotated[
        tuple[Text, ...],
        Meta(description="Each request proposes one of these to our proxy, by a draw that all arms share."),
    ] = ()
    proposes_once: Annotated[bool, Meta(description="A session keeps its first proposal.")] = False
    start: Annotated[
        tuple[Text, ...],
        Meta(description="The command that runs it, in this file's folder. {python} is our interpreter."),
    ] = ()


class Accept(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The worst that may be true of an arm, against the baseline."""

    quality_loss: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None, Meta(description="In the share of turns solved. 0.1 is ten points.")
    ] = None
    cost_ratio: Annotated[Annotated[float, Meta(gt=0, le=1e9)] | None, Meta(description="Of the total cost.")] = None
    latency_ratio: Annotated[Annotated[float, Meta(gt=0, le=1e9)] | None, Meta(description="Of the total time.")] = None


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The same sessions, to be played through two or more endpoints."""

    schema_version: Annotated[Literal["routing-harness-measure.v1"], Meta(description="The file's format.")]
    api: Annotated[Api, Meta(description="The API that the arms speak.")]
    arms: Annotated[dict[Text, Arm], Meta(description="By name, two or more. The first is the baseline.")]
    prices: Annotated[dict[Text, Prices], Meta(description="By the model that a response names, or a pattern.")] = {}
    accept: Annotated[Accept, Meta(description="The thresholds. A plan without any cannot pass.")] = Accept()
    system: Annotated[str, Meta(description="The system prompt.")] = ""
    tools: Annotated[tuple[Tool, ...], Meta(description="The tools that the model may call.")] = ()
    examples: Annotated[tuple[Example, ...], Meta(description="Worked turns, with which each history begins.")] = ()
    sessions: Annotated[tuple[Session, ...], Meta(description="The tasks.")] = ()
    sessions_file: Annotated[str, Meta(description="More of them, one JSON object a line, beside this file.")] = ""
    body: Annotated[dict[str, Any], Meta(description="More fields for every request, such as `temperature`.")] = {}
    stream: Annotated[bool, Meta(description="Without streams, the time to the first token is not measured.")] = True
    repeats: Annotated[int, Meta(ge=1, le=1000, description="How often each arm plays each session.")] = 1
    seed: Annotated[
        int, Meta(ge=0, le=2**53, description="Sets the order of sessions and arms, and the proposals.")
    ] = 0
    max_rounds: Annotated[int, Meta(ge=1, le=1000, description="A turn that needs more requests is unsolved.")] = 8
    concurrency: Annotated[int, Meta(ge=1, le=256, description="How many sessions are under way at once.")] = 1
    timeout_seconds: Annotated[float, Meta(ge=0.1, le=86400, description="For one request, or a start.")] = 300
    task_timeout_seconds: Annotated[
        float, Meta(ge=0.1, le=86400, description="A session's program that runs longer is ended, and is unsolved.")
    ] = 1800
    max_requests: Annotated[Annotated[int, Meta(ge=1)] | None, Meta(description="The run stops at so many.")] = None
    max_cost: Annotated[Price | None, Meta(description="The run stops once it has cost so much.")] = None

    def api_of(self, arm: str) -> Api:
        return self.arms[arm].api or self.api

    def prices_of(self, model: str) -> Prices | None:
        by_pattern = (prices for pattern, prices in self.prices.items() if fnmatchcase(model, pattern))
        return self.prices.get(model) or next(by_pattern, None)

    @property
    def rounds(self) -> int:
        """The most requests of a turn."""
        return self.max_rounds if self.tools else 1

    @property
    def turn_count(self) -> int:
        return len(self.arms) * self.repeats * sum(session.turn_count for session in self.sessions)

    @property
    def has_tasks(self) -> bool:
        return any(session.run for session in self.sessions)

    def fingerprints(self) -> dict[str, str]:
        """A hash of each part that shapes an outcome, keyed by what a message calls that part."""
        parts = {name: getattr(self, name) for name in self.__struct_fields__ if name not in _NOT_FINGERPRINTED}
        if not self.has_tasks:
            del parts["task_timeout_seconds"]
        parts |= {part_name("arm", name): arm for name, arm in self.arms.items()}
        parts |= {part_name("session", session.id): session for session in self.sessions}
        return {name: sha256(msgspec.json.encode(part)).hexdigest()[:16] for name, part in parts.items()}


def part_name(noun: str, name: str) -> str:
    return f"the {noun} {json.dumps(name, ensure_ascii=False)}"


def read_plan(path: Path) -> Plan:
    """Reads the plan, and adds the sessions of its `sessions_file`."""
    plan = read_typed(path, Plan, _flaws)
    if not plan.sessions_file:
        return plan
    more = read_sessions(path.parent / plan.sessions_file, plan.tools, {session.id for session in plan.sessions})
    return replace(plan, sessions=plan.sessions + more)


def check_keys(path: Path) -> None:
    def flaws(plan: Plan) -> Iterator[Flaw]:
        for name, arm in plan.arms.items():
            yield from secret_flaws(("arms", name, "key_env"), arm.key_env, must_be_set=True)

    read_typed(path, Plan, flaws)


def _flaws(plan: Plan) -> Iterator[Flaw]:
    if len(plan.arms) < 2:
        yield Flaw(("arms",), "a plan needs a baseline and at least one more arm", at_key=True)
    for name, arm in plan.arms.items():
        yield from (flaw.under("arms", name) for flaw in _arm_flaws(arm))
    yield from _body_flaws(plan.body)
    if not (plan.sessions or plan.sessions_file):
        yield Flaw((), "the plan has no sessions", "give sessions or a sessions_file")
    if "\0" in plan.sessions_file:
        yield Flaw(("sessions_file",), "a path cannot hold a null character")
    if not plan.prices:
        for place, value in ((("accept", "cost_ratio"), plan.accept.cost_ratio), (("max_cost",), plan.max_cost)):
            if value is not None:
                yield Flaw(place, f"{place[-1]} needs prices", at_key=True)
    yield from tool_flaws(plan.tools, plan.examples)
    taken: set[str] = set()
    for index, session in enumerate(plan.sessions):
        yield from (flaw.under("sessions", index) for flaw in session_flaws(session, plan.tools, taken))


def _arm_flaws(arm: Arm) -> Iterator[Flaw]:
    yield from url_flaws(arm.url, example="http://127.0.0.1:4000")
    yield from secret_flaws(("key_env",), arm.key_env, must_be_set=False)
    yield from header_flaws(arm.headers, ("session", "key"))
    yield from _body_flaws(arm.body)
    for index, name in enumerate(arm.proposals):
        if not name.isprintable():
            yield Flaw(("proposals", index), "this cannot be sent in a header")
    yield from command_flaws(arm.start)


def _body_flaws(body: dict[str, Any]) -> Iterator[Flaw]:
    for field in body:
        if field in _SET_BY_THE_PLAN:
            yield Flaw(("body", field), f"{field} is set by the plan itself", at_key=True)
