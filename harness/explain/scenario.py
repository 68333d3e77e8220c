"""Replays one scenario while watching the policy, and lays out what each step did."""

from collections.abc import Iterable, Iterator
from typing import Any

from harness.corpus.model import Corpus, Scenario
from harness.explain.turn import Section, Watched, memory_text, turn_sections
from harness.policy import Decision, Identity, Policy, Proposal, Request
from harness.replay.grader import Graded
from harness.replay.loop import Played, replay
from harness.replay.players import Player
from harness.report.model import Inconclusive
from harness.report.phrases import account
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


def find(corpus: Corpus, name: str) -> tuple[Scenario, str | None]:
    """The scenario and step that `SCENARIO[/STEP]` names. Ids may hold slashes themselves."""
    choices = {
        f"{scenario.id}/{step.id}": (scenario, step.id) for scenario in corpus.scenarios() for step in scenario.steps
    }
    scenarios = {scenario.id: (scenario, None) for scenario in corpus.scenarios()}
    if found := scenarios.get(name) or choices.get(name):
        return found
    steps = [choice for choice, (scenario, _) in choices.items() if name.startswith(f"{scenario.id}/")]
    message = f"there is no {'step' if steps else 'scenario'} {quoted(name)}"
    raise InvalidInputError.about(corpus.path, message, suggestion(name, steps or scenarios))


def explain_lines(scenario: Scenario, only_step: str | None) -> list[str]:
    return [printable(line) for line in _lines(scenario, only_step)]


def explain_target(scenario: Scenario, only_step: str | None, player: Player) -> list[str]:
    """Of another router, only what it says and what the grader saw."""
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

    # Playing is lazy, so the policy's memory is still as this step left it.
    for played in replay(scenario, PolicyTarget(make_policy)):
        policy, event, row = policies[-1], played.event, played.graded.row
        if only_step in (None, row.step):
            yield ""
            yield f"Step {row.step}, at {event.time:.9g} s: {'FAIL' if row.failures else 'pass'}"
            yield from _laid_out([*_sections(row, played, policy), *_failure(played.graded)])
        policy.watched = None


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
    yield "failure", graded.row.failures
    yield "story", list(graded.evidence.lines()) if graded.evidence else []


def _laid_out(sections: Iterable[Section]) -> Iterator[str]:
    for label, texts in sections:
        yield from (f"  {label if index == 0 else '':10}  {text}" for index, text in enumerate(texts))
