"""From captures to one corpus."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.captures.conversations import Link, conversations
from harness.captures.exchange import CapturedExchange, SkippedError, exchange_of
from harness.captures.expectations import Move, judged, moves
from harness.captures.formats import read_capture
from harness.captures.formats.recording import Recording
from harness.captures.models import name_models
from harness.captures.privacy import Placeholders, Scrubber
from harness.captures.source import Source
from harness.captures.steps import steps_of
from harness.corpus.model import Scenario
from harness.corpus.write import corpus_text
from harness.policy import Config, Model, Tuning
from harness.providers.parts import Json
from harness.support.problems import Problem

MISSING_COVERAGE = "These are recorded conversations: a step is offered only the model that its request went to."
_FOLLOWS = Tuning(min_turns_before_switch=0, stability_weight=0)
"""With this tuning the policy follows any safe proposal, since a recorded move that broke nothing is no failure."""


@dataclass
class Import:
    scenarios: list[Scenario] = field(default_factory=list)
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The places of the recordings that were skipped, by reason."""
    incidents: list[str] = field(default_factory=list)
    unexplained: list[str] = field(default_factory=list)
    """Refusals that no move accounts for."""
    damage: defaultdict[str, list[Problem]] = field(default_factory=lambda: defaultdict(list))
    """What could not be read, by file."""
    doubts: list[str] = field(default_factory=list)
    """Steps that cannot be judged."""
    unjudged: int = 0
    """Counts the doubts, the damage, and the skipped recordings that may be part of a conversation."""

    def corpus_file(self) -> bytes:
        return corpus_text(self.scenarios, [MISSING_COVERAGE])


def import_captures(paths: Iterable[Path], name: str, *, keeps_text: bool = False) -> Import:
    """The scenarios' ids start with `name`."""
    result = Import()
    exchanges = exchanges_in(paths, Scrubber() if keeps_text else Placeholders(), result)
    name_models(exchanges, keeps_text=keeps_text)
    models = {exchange.model: Model() for exchange in exchanges}
    drafts = [
        (_draft(f"{name}-{index + 1}", conversation, Config(models=models, tuning=_FOLLOWS)), conversation)
        for index, conversation in enumerate(conversations(exchanges))
    ]
    models |= _boundaries([move for draft in drafts for move in moves(*draft)])
    config = Config(models=models, tuning=_FOLLOWS)
    for draft, conversation in drafts:
        verdicts = list(judged(replace(draft, config=config), conversation))
        result.scenarios.append(replace(draft, config=config, steps=tuple(verdict.step for verdict in verdicts)))
        for (exchange, *_), (step, incident, doubt) in zip(conversation, verdicts, strict=True):
            where = f"{draft.id}/{step.id} ({exchange.place}, status {exchange.status or 'unknown'})"
            if incident:
                result.incidents.append(f"{where}: {incident}")
            elif doubt:
                result.doubts.append(f"{where}: {doubt}")
                result.unjudged += 1
            if exchange.was_refused and not incident:
                result.unexplained.append(where)
    return result


def exchanges_in(captures: Iterable[Path | Source], scrubber: Scrubber, result: Import) -> list[CapturedExchange]:
    """Each recording is reduced as soon as it is read, so only one is ever held."""
    exchanges = []
    repeats = _Repeats()
    all_have_times = True
    for recording in _recordings(captures, result):
        all_have_times &= recording.time is not None
        try:
            exchange = exchange_of(recording, scrubber)
        except SkippedError as reason:
            result.skipped[str(reason)].append(recording.place)
            result.unjudged += reason.may_hide_incident
        else:
            exchange.body = repeats.shared(exchange.body)
            exchanges.append(exchange)
    if all_have_times:
        exchanges.sort(key=lambda exchange: exchange.time or 0)
    return exchanges


def _recordings(captures: Iterable[Path | Source], result: Import) -> Iterator[Recording]:
    for capture in captures:
        path = capture.path if isinstance(capture, Source) else capture
        for found in read_capture(capture):
            if isinstance(found, Problem):
                result.damage[str(path)].append(found)
                result.unjudged += 1
            else:
                yield found


class _Repeats:
    """Each request repeats its conversation's history, tools and prompt. Those that are the same become one object."""

    def __init__(self) -> None:
        self._first: dict[str, Any] = {}

    def shared(self, body: Json) -> Json:
        return {
            name: list(map(self._one, value)) if isinstance(value, list) else self._one(value)
            for name, value in body.items()
        }

    def _one(self, value: Any) -> Any:
        return self._first.setdefault(repr(value), value)


def _draft(name: str, conversation: Sequence[Link], config: Config) -> Scenario:
    steps = tuple(steps_of(conversation))
    is_anonymous = any(step.missing_identity for step in steps)
    return Scenario(
        id=name, index=0, config=config, mode="apply", steps=steps, protects_anonymous=is_anonymous, imported=True
    )


def _boundaries(found: Sequence[Move]) -> dict[str, Model]:
    """Models share a boundary if one accepted the other's reasoning, unless stored state also went between them.

    A 200 does not show that stored state arrived, since a server may drop what it cannot find.
    """
    apart = {move.models for move in found if move.is_held}
    groups: dict[str, set[str]] = {}
    for pair in dict.fromkeys(move.models for move in found):
        joined = {member for model in pair for member in groups.get(model, {model})}
        if not any(map(joined.issuperset, apart)):
            groups |= dict.fromkeys(joined, joined)
    return {model: Model(boundary=min(group)) for model, group in groups.items()}
