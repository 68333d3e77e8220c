"""The portable corpus asks only what any router can show, and tells good routers from bad ones."""

import pytest
from msgspec.structs import replace

from harness.audit.faults import FAULTS
from harness.corpus.load import load_corpus
from harness.corpus.steps.base import stated
from harness.policy import Tuning
from harness.replay.needs import unmet_needs
from harness.support.files import portable_corpus
from harness.targets import Attempt, Capabilities, PolicyTarget
from tests.support import replayed

APIS = ("openai-chat", "openai-responses", "anthropic-messages")
SCENARIOS = list(load_corpus(portable_corpus()).scenarios())


class Altered(PolicyTarget):
    def __init__(self, alter):
        super().__init__()
        self._alter = alter

    def handle(self, event):
        answer = super().handle(event)
        return replace(answer, **self._alter(event, answer))


def named(*words):
    return {scenario.id for scenario in SCENARIOS if any(word in scenario.id for word in words)}


def test_our_policy_passes():
    assert replayed(portable_corpus()).passed


def test_it_asserts_only_what_a_backend_can_see():
    asserted = {name for scenario in SCENARIOS for step in scenario.steps for name in stated(step.expected)}
    assert asserted == {"category", "model", "rejected", "stripped"}


def test_it_needs_no_scores_clock_or_tuning():
    plain = Capabilities(
        evidence="", honours=(*APIS, "messages", "previous_response_id", "candidates", "failed_dispatch")
    )
    assert [scenario.id for scenario in SCENARIOS if unmet_needs(scenario, plain)] == []
    assert all(scenario.config.tuning == Tuning() for scenario in SCENARIOS)


def test_a_router_that_reads_no_api_still_gets_holds_and_releases():
    neutral = Capabilities(evidence="", honours=("messages", "previous_response_id", "candidates", "failed_dispatch"))
    assert {scenario.id for scenario in SCENARIOS if not unmet_needs(scenario, neutral)} == named("plain-") != set()


def test_every_hold_has_its_release():
    assert {name.replace("-holds", "-releases") for name in named("-holds")} == named("-releases") != set()


def test_tool_loops_are_held_in_every_api():
    assert {step.request.api for s in SCENARIOS if s.id in named("tool-loop-holds-") for step in s.steps} == set(APIS)


@pytest.mark.parametrize(
    ("alter", "caught_by"),
    [
        (lambda turn, answer: {"model": turn.proposal}, named("-holds", "owner-removed") - named("failing")),
        (lambda turn, answer: {"model": turn.candidates[0]}, named("-releases") - named("removed")),
        (lambda turn, answer: {"body": None}, named("reasoning-releases", "thinking-releases", "issuer-removed")),
        (
            lambda turn, answer: {"other_attempts": (Attempt(model="large"),) if turn.dispatch == "failed" else ()},
            named("failing-owner-holds"),
        ),
    ],
    ids=["never holds", "never moves", "never strips", "retries anywhere"],
)
def test_it_catches_a_router_that(alter, caught_by):
    failed = {row.scenario for row in replayed(portable_corpus(), Altered(alter)).rows if row.failures}
    assert failed >= caught_by != set()


@pytest.mark.parametrize(
    ("fault", "scenario"),
    [
        ("shares-conversations", "plain-conversations-are-isolated"),
        ("commits-on-failure", "plain-failed-first-dispatch"),
        ("commits-on-failure", "plain-failing-owner-holds"),
        ("reroutes-excluded-lock", "plain-removed-owner-holds"),
    ],
)
def test_plain_messages_catch_it_by_the_model_alone(fault, scenario):
    rows = replayed(portable_corpus(), FAULTS[fault].build()).rows
    assert any(
        failure.startswith(("model is", "rejected is"))
        for row in rows
        if row.scenario == scenario
        for failure in row.failures
    )
