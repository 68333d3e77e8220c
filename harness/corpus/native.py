"""Our format: the file and its scenarios. Its two versions differ only in the defaults of two settings."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict, replace

from harness.corpus import fields
from harness.corpus.fields import Strict, Text
from harness.corpus.live_scripts import form_flaws, idle_script_flaws
from harness.corpus.model import V1_DEFAULTS, Client, Scenario, Shows, World
from harness.corpus.steps import ScriptedStep
from harness.corpus.steps.base import Context
from harness.corpus.steps.fleet import Fleet
from harness.corpus.steps.live import LiveStep
from harness.corpus.steps.turn import TurnStep
from harness.corpus.vocabulary import FEATURES, Tag
from harness.documents.flaw import Flaw
from harness.policy import Config, Model, PolicyError, ProgressGate, Role, Tuning
from harness.providers.apis import STORES_HISTORY
from harness.providers.parts import Api, Backend, Quirks
from harness.support.problems import suggestion
from harness.support.text import quoted

VERSION = "routing-harness.v2"
V1 = "routing-harness.v1"
DEFAULT_KIND = "turn"


class _Entry(Strict, frozen=True, kw_only=True):
    id: fields.ScenarioId
    description: Annotated[str, Meta(description="What the scenario shows, for its readers.")] = ""
    scope: fields.ScenarioScope = "conversation"
    tuning: Annotated[Tuning, Meta(description="Overrides the file's tuning, key by key.")] | UnsetType = UNSET
    progress_gate: Annotated[ProgressGate, Meta(description="Turns the progress gate on.")] | UnsetType = UNSET


class ScenarioEntry(_Entry, frozen=True, kw_only=True):
    """One story, replayed with fresh memory."""

    mode: fields.ProtectionMode = "apply"
    prompt_segments: Annotated[tuple[Text, ...], Meta(description="The ids that a manifest must have, in order.")] = ()
    protects_anonymous: Annotated[bool, Meta(description="Holds turns without ids to the invariants too.")] = False
    known_clients: Annotated[
        bool, Meta(description="Reads the ids of a request with headers as read_identity does, from its body too.")
    ] = False
    imported: Annotated[
        bool, Meta(description="It really happened, so even a target that hears no responses must play it.")
    ] = False
    steps: Annotated[tuple[ScriptedStep, ...], Meta(min_length=1, description="What happens, in order.")]


_DISTINCT = Meta(min_length=1, extra_json_schema={"uniqueItems": True})


class LiveEntry(_Entry, frozen=True, kw_only=True):
    """A story that an agent plays against emulated providers, once in each API and with each client."""

    apis: Annotated[tuple[Api, ...], _DISTINCT, Meta(description="The APIs to play it in. This makes it live.")]
    clients: Annotated[tuple[Client, ...], _DISTINCT, Meta(description="How the agent sends its ids.")] = (
        "identified",
    )
    shows: Annotated[
        Shows, Meta(description="`relaying` if a pass counts even where every request has only one place to go.")
    ] = "routing"
    candidates: fields.Candidates | UnsetType = UNSET
    backends: Annotated[dict[str, Quirks], Meta(description="By model: the rules that only some models have.")] = {}
    fleet: Annotated[Fleet, Meta(description="Plays all threads at once, and judges the laws.")] | UnsetType = UNSET
    steps: Annotated[tuple[LiveStep, ...], Meta(min_length=1, description="What happens, in order.")]


def is_live(written: Any) -> bool:
    return isinstance(written, dict) and "apis" in written


class File(Strict, frozen=True, kw_only=True, tag_field="schema_version", tag=VERSION):
    """Scenarios that a router must pass."""

    missing_coverage: fields.MissingCoverage
    requires: Annotated[tuple[Tag, ...], Meta(description="Tags that some step of the corpus must carry.")] = ()
    assertions: Annotated[
        Literal["partial", "full"],
        Meta(description="With `full`, every turn must state model, sampling, lock, action and both reasons."),
    ] = "partial"
    models: Annotated[
        dict[Text, Model], Meta(min_length=1, description="Every model that the file names. An entry may be {}.")
    ]
    roles: Annotated[dict[Text, Role], Meta(description="The roles that a step may name.")] = {}
    tuning: Annotated[Tuning, Meta(description="The policy's settings for this file.")] = Tuning()
    scenarios: Annotated[tuple[ScenarioEntry, ...], Meta(min_length=1, description="The stories to replay.")]


class FileV1(File, frozen=True, kw_only=True, tag=V1):
    """The same, where `unknown_reasoning` defaults to `keep` and `loop_failover` to `reject`."""


def with_defaults(document: dict[str, Any]) -> dict[str, Any]:
    """The document, with the tuning that v1 takes for granted filled in if that is its version."""
    if document["schema_version"] != V1 or not isinstance(tuning := document.get("tuning", {}), dict):
        return document
    return {**document, "tuning": V1_DEFAULTS | tuning}


def role_flaws(file: File) -> Iterator[Flaw]:
    context = Context(Config(models=file.models), "", (), draft=False)
    for name, role in file.roles.items():
        for index, model in enumerate(role.models):
            yield from context.undeclared(("roles", name, "models", index), model)
    try:
        Config(roles=file.roles)
    except PolicyError as error:
        name = error.field.removeprefix("roles.").removesuffix(".fallback")
        fallback = file.roles[name].fallback
        hint = "" if fallback in file.roles else suggestion(fallback, file.roles)
        yield Flaw(("roles", name, "fallback"), error.problem, hint)


def entry_of(scenario: Scenario) -> ScenarioEntry | LiveEntry:
    """The entry that loads as this scenario, in a file whose own tuning is the default."""
    config = scenario.config
    world = scenario.world
    kind = LiveEntry if world else ScenarioEntry
    values = {name: getattr(scenario, name) for name in Scenario.__struct_fields__ if name in kind.__struct_fields__}
    values |= {"scope": config.scope, "progress_gate": config.progress_gate or UNSET, "id": scenario.written_id}
    if config.tuning != Tuning():
        values["tuning"] = config.tuning
    if world:
        quirks = {name: Quirks(**_fields_of(Quirks, backend)) for name, backend in world.backends.items()}
        values |= {"apis": (world.api,), "clients": (world.client,)}
        values["fleet"] = world.fleet or UNSET
        values["candidates"] = UNSET if world.fleet else tuple(quirks)
        values["backends"] = {name: one for name, one in quirks.items() if one != Quirks()}
    return kind(**values)


def _fields_of(kind: type[msgspec.Struct], source: object) -> dict[str, Any]:
    return {name: getattr(source, name) for name in kind.__struct_fields__ if hasattr(source, name)}


class NativeFormat:
    features = FEATURES

    def __init__(self, file_type: type[File]) -> None:
        self.file_type = file_type

    def entry_type(self, written: Any) -> type[ScenarioEntry | LiveEntry]:
        return LiveEntry if is_live(written) else ScenarioEntry

    def entry(self, written: Any) -> ScenarioEntry | LiveEntry:
        if not is_live(written) and isinstance(written, dict) and isinstance(steps := written.get("steps"), list):
            # msgspec has no default for a union's tag.
            tagged = [{"kind": DEFAULT_KIND, **step} if isinstance(step, dict) else step for step in steps]
            written = {**written, "steps": tagged}
        return msgspec.convert(written, self.entry_type(written))

    def scenarios(self, file: File, entry: ScenarioEntry | LiveEntry, written: Any, index: int) -> list[Scenario]:
        tuning = file.tuning
        if entry.tuning is not UNSET:
            tuning = replace(tuning, **{key: getattr(entry.tuning, key) for key in written["tuning"]})
        config = Config(
            scope=entry.scope,
            models=file.models,
            tuning=tuning,
            progress_gate=entry.progress_gate or None,
            roles=file.roles,
            limits_delegates=not isinstance(file, FileV1),
        )
        values: dict[str, Any] = {"mode": "apply", **_fields_of(Scenario, entry)}
        scenario = Scenario(index=index, config=config, has_v1_defaults=isinstance(file, FileV1), **values)
        if isinstance(entry, ScenarioEntry):
            steps = (step.with_scores(file.models) if isinstance(step, TurnStep) else step for step in entry.steps)
            return [replace(scenario, steps=tuple(steps))]
        backends = {
            name: Backend(
                **asdict(entry.backends.get(name, Quirks())),
                boundary=config.boundary(name),
                dialect=config.model(name).dialect or "openai",
                context_window=config.model(name).context_window,
                max_output_tokens=config.model(name).max_output_tokens,
                capabilities=config.model(name).capabilities,
            )
            for name in entry.candidates or file.models
        }
        return [
            replace(
                scenario,
                id=f"{entry.id}@{api}" + ("" if client == "identified" else f"+{client}"),
                world=World(api=api, client=client, backends=backends, fleet=entry.fleet or None),
            )
            for api in dict.fromkeys(entry.apis)
            for client in dict.fromkeys(entry.clients)
        ]

    def entry_flaws(self, file: File, entry: ScenarioEntry | LiveEntry, scenario: Scenario) -> Iterator[Flaw]:
        if isinstance(entry, LiveEntry):
            yield from _live_flaws(entry, Context(scenario.config, entry.id, (), draft=False))
        if file.assertions != "full":
            return
        for index, step in enumerate(scenario.steps):
            if isinstance(step, TurnStep) and (missing := step.expected.unasserted()):
                message = f"the file says assertions: full, but this turn leaves out {', '.join(missing)}"
                yield Flaw(("steps", index, "expected"), message, "routing-harness record fills that in", at_key=True)

    def file_flaws(self, scenarios: Sequence[Scenario]) -> Iterator[Flaw]:
        yield from ()

    def requires(self, file: File) -> tuple[Tag, ...]:
        return file.requires


def _live_flaws(entry: LiveEntry, context: Context) -> Iterator[Flaw]:
    models = context.config.models
    yield from context.candidate_flaws(entry.candidates or ())
    for name in entry.backends:
        yield from context.undeclared(("backends", name), name, at_key=True)
    if entry.fleet:
        yield from (flaw.under("fleet") for flaw in entry.fleet.flaws(context))
        if entry.candidates:
            yield Flaw(("candidates",), "a fleet's routes say which models are candidates", at_key=True)
    else:
        yield from idle_script_flaws(entry.steps, entry.candidates or tuple(models), models)
    for index, step in enumerate(entry.steps):
        yield from (flaw.under("steps", index) for flaw in form_flaws(step, entry.apis))
        yield from (flaw.under("steps", index) for flaw in step.fleet_flaws(entry.fleet or None, context))
        if step.stored and set(entry.apis) != {STORES_HISTORY}:
            yield Flaw(("steps", index, "stored"), f"only {STORES_HISTORY} stores a history", "list no other API")
        if step.proposal in context.config.models and entry.candidates and step.proposal not in entry.candidates:
            yield Flaw(("steps", index, "proposal"), f"the proposal {quoted(step.proposal)} is not a candidate")
