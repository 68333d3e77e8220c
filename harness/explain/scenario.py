"""Replays one scenario while watching the policy, and lays out what each step did."""

from collections.abc import Iterator
from typing import Any

from harness._problems import InvalidInputError, suggestion
from harness._text import printable, quoted
from harness.corpus.model import Corpus, Scenario
from harness.explain.turn import Section, Watched, memory_text, turn_sections
from harness.policy import Decision, Identity, Policy, Proposal, Request
from harness.replay.grader import grade
from harness.replay.runner import Played, play
from harness.report.rows import ReportRow, Row
from harness.targets import PolicyTarget


class _WatchedPolicy(Policy):
    watched: Watched | None = None

    def decide(self, request: Request, proposal: Proposal) -> Decision:
        preflight, decision = self.preflight(request), super().decide(request, proposal)
        self.watched = Watched(request, preflight, decision)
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


def _lines(scenario: Scenario, only_step: str | None) -> Iterator[str]:
    yield f"Scenario {scenario.id}: {scenario.config.scope} scope"
    if scenario.description:
        yield f"  about       {' '.join(scenario.description.split())}"
    policies: list[_WatchedPolicy] = []
    played: list[Played] = []

    def make_policy(*arguments: Any, **options: Any) -> Policy:
        policies.append(_WatchedPolicy(*arguments, **options))
        return policies[0]

    def noted() -> Iterator[Played]:
        for step in play(scenario, PolicyTarget(make_policy)):
            played.append(step)
            yield step

    # Playing is lazy, so the policy's memory is still as this row's step left it.
    for row, _ in grade(scenario, noted()):
        policy, event = policies[0], played[-1].event
        if only_step in (None, row.step):
            yield ""
            yield f"Step {row.step}, at {event.time:.9g} s: {'FAIL' if row.failures else 'pass'}"
            for label, texts in _sections(row, played[-1], policy):
                yield from (f"  {label if index == 0 else '':10}  {text}" for index, text in enumerate(texts))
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
    yield "failure", row.failures
