"""Replays one scenario while watching the policy, and lays out what each step did."""

from collections.abc import Iterable, Iterator
from typing import Any

from harness.corpus.model import Corpus, Scenario
from harness.explain.turn import Section, Watched, memory_text, turn_sections
from harness.policy import Decision, Identity, Policy, Proposal, Request
from harness.replay.grader import Graded
from harness.replay.live.subjects import unexercised
from harness.replay.loop import Played, replay
from harness.replay.players import Player
from harness.report.model import Inconclusive
from harness.report.phrases import account, cause_words, failure_words
from harness.report.rows import ReportRow, Row
from harness.support.problems import InvalidInputError, suggestion
from harness.support.text import printable, quoted
from harness.targets import PolicyTarget


class _WatchedPolicy(Policy):
    watched: Watched | None = None

    def _decide(self, request: Request, proposal: Proposal, snapshot: Any) -> Decision:
        decision = super()._decide(request, proposal, snapshot)
        self.watched = Watched(request, self.preflight(request), decision)
        return decision


def find(corpus: Corpus, name: str) -> list[tuple[Scenario, str | None]]:
    """The scenarios and the step that `SCENARIO[/STEP]` names. Ids may hold slashes themselves.

    A live scenario's bare id stands for all its APIs and clients.
    """
    scenarios = list(corpus.scenarios())
    every_step = [(scenario, step.id) for scenario in scenarios for step in scenario.steps]
    readings: list[list[tuple[Scenario, str | None]]] = [
        [(scenario, None) for scenario in scenarios if name == scenario.id],
        [(scenario, step) for scenario, step in every_step if name == f"{scenario.id}/{step}"],
        [(scenario, None) for scenario in scenarios if name == scenario.written_id],
        [(scenario, step) for scenario, step in every_step if name == f"{scenario.written_id}/{step}"],
    ]
    if found := next(filter(None, readings), None):
        return found
    steps = dict.fromkeys(
        f"{start}/{step}"
        for scenario, step in every_step
        for start in (scenario.id, scenario.written_id)
        if name.startswith(f"{start}/")
    )
    message = f"there is no {'step' if steps else 'scenario'} {quoted(name)}"
    raise InvalidInputError.about(corpus.path, message, suggestion(name, steps or [one.id for one in scenarios]))


def explain_lines(scenario: Scenario, only_step: str | None) -> list[str]:
    return [printable(line) for line in _lines(scenario, only_step)]


def explain_target(scenario: Scenario, only_step: str | None, player: Player) -> list[str]:
    """Explains a scenario on another router, of which we know only what it says and what the grader saw."""
    lines = [f"Scenario {scenario.id}, on {player.capabilities.evidence}"]
    if needs := player.unmet_needs(scenario):
        return list(map(printable, [*lines, f"  unsupported: it needs {', '.join(needs)}"]))
    steps = next(player.play([scenario], lambda: None))
    if isinstance(steps, Inconclusive):
        return list(map(printable, [*lines, f"  {steps.kind}: {steps.reason}"]))
    # A live scenario stops at its first failure, which may come before the step that was asked for.
    for graded in [one for one in steps if only_step in (None, one.row.step)] or steps[-1:]:
        row = graded.row
        lines += ["", f"Step {row.step}: {'FAIL' if row.failures else 'pass'}"]
        said = [
            ("why", list(filter(None, [account(row)]))),
            ("result", [row.summary()]),
            ("warning", list(row.warnings)),
        ]
        lines += _laid_out([*said, ("unobserved", row.unobserved), *_failure(graded)])
    return list(map(printable, lines))


def _lines(scenario: Scenario, only_step: str | None) -> Iterator[str]:
    yield f"Scenario {scenario.id}: {scenario.config.scope} scope"
    if scenario.description:
        yield f"  about       {' '.join(scenario.description.split())}"
    policies: list[_WatchedPolicy] = []

    def make_policy(*arguments: Any, **options: Any) -> Policy:
        policies.append(_WatchedPolicy(*arguments, **options))
        return policies[-1]

    happened: set[str] = set()
    has_failed = False
    # Playing is lazy, so the policy's memory is still as this step left it.
    for played in replay(scenario, PolicyTarget(make_policy)):
        policy = policies[-1]
        event = played.event
        row = played.graded.row
        happened |= played.graded.happened
        has_failed |= bool(row.failures)
        # A live scenario stops at its first failure, which may come before the step that was asked for.
        stops_here = bool(scenario.world and not scenario.world.fleet and row.failures)
        if only_step in (None, row.step) or stops_here:
            yield ""
            yield f"Step {row.step}, at {event.time:.9g} s: {'FAIL' if row.failures else 'pass'}"
            yield from _laid_out([*_sections(row, played, policy), *_failure(played.graded)])
        policy.watched = None
    if not has_failed and (inconclusive := unexercised(scenario, happened)):
        yield ""
        yield f"The scenario is {inconclusive.kind}, since {inconclusive.reason}."


def _sections(row: Row, played: Played, policy: _WatchedPolicy) -> Iterator[Section]:
    identity = played.event.identity
    if isinstance(row, ReportRow):
        identity = Identity(session=row.session, conversation=row.conversation, agent=row.agent)
    ids = [f"{name} {quoted(value)}" for name in identity.__struct_fields__ if (value := getattr(identity, name))]
    yield "identity", [", ".join(ids) or "none"]
    if policy.watched:
        yield from turn_sections(policy.watched, policy.config)
    else:
        yield "why", [row.explanation] if row.explanation else []
    yield "result", [row.summary()]
    yield "warning", row.warnings
    yield "memory", [memory_text(policy.recall(identity))] if ids or policy.watched else []


def _failure(graded: Graded) -> Iterator[Section]:
    yield "failure", failure_words(graded.row)
    for story in graded.stories:
        yield "cause", [f"{', '.join(story.causes)}: {cause_words(story.causes)}"]
        yield "story", [*story.request_lines(), *story.notes(), *story.remedy_lines()]


def _laid_out(sections: Iterable[Section]) -> Iterator[str]:
    for label, texts in sections:
        yield from (f"  {label if index == 0 else '':10}  {text}" for index, text in enumerate(texts))
