"""A fleet plays on a virtual clock, and its judge sees each way of breaking a law."""

import random
import socket
import time

import pytest
from msgspec.structs import replace

from harness.audit.faults import FAULTS
from harness.corpus.load import load_corpus
from harness.policy import MemoryStore, Reply, UnservedError
from harness.replay.loop import replay
from harness.replay.players import player_for
from harness.simulate.fleets import FLEET_FEATURES, FleetDraft
from harness.simulate.plan import scenario_of
from harness.simulate.simulation import simulate_fleets
from harness.support.files import shipped
from harness.support.problems import InvalidInputError
from harness.targets import PolicyTarget
from tests.support import cli, code_blocks, run, write

LAWS = {one.id: one for one in load_corpus(shipped("corpus") / "live" / "laws.yaml").scenarios()}
HEADER = """\
schema_version: routing-harness.v2
missing_coverage: [A test.]
models: {east: {model: large}, west: {model: large}}
scenarios:
  - id: story
    apis: [anthropic-messages]
"""


def failures(scenario, target):
    return [failure for played in replay(scenario, target) for failure in played.graded.row.failures]


def serving(misuse):
    """A target whose guards serve through `misuse(serve, api, headers, body, send, **fields)`."""

    class Misusing(PolicyTarget):
        def replica(self, *arguments):
            guard = super().replica(*arguments)
            real = guard.serve
            guard.serve = lambda *request, **fields: misuse(real, *request, **fields)
            return guard

    return Misusing()


def telling(change):
    return serving(lambda serve, *request, **fields: serve(*request, **fields | change(fields)))


def hearing(change):
    async def misuse(serve, api, headers, body, send, **fields):
        async def misheard(dispatch):
            return change(await send(dispatch))

        return await serve(api, headers, body, misheard, **fields)

    return serving(misuse)


def sending(change):
    def misuse(serve, api, headers, body, send, **fields):
        return serve(api, headers, body, lambda dispatch: send(change(dispatch)), **fields)

    return serving(misuse)


def raising(change):
    async def misuse(serve, *request, **fields):
        try:
            return await serve(*request, **fields)
        except UnservedError as error:
            raise change(error) from None

    return serving(misuse)


async def ending_in_a_break(serve, *request, **fields):
    reply = await serve(*request, **fields)

    async def chunks():
        async for chunk in reply.body:
            yield chunk
        raise OSError

    return replace(reply, body=chunks())


class EachWithItsOwnStore(PolicyTarget):
    def replica(self, *arguments):
        self._store = MemoryStore()
        return super().replica(*arguments)


class AllOneModel(PolicyTarget):
    def replica(self, config, *arguments):
        models = {name: replace(model, model="large") for name, model in config.models.items()}
        return super().replica(replace(config, models=models), *arguments)


def without_thinking(dispatch):
    messages = [
        message | {"content": [block for block in message["content"] if block["type"] != "thinking"]}
        for message in dispatch.body["messages"]
    ]
    return replace(dispatch, body=dispatch.body | {"messages": messages}, edits=("reasoning",))


def a_tenant_each(fields):
    return {"tenant": str(random.random()), "identity": None}


BREACHES = {
    "although nothing was known against it": ("a-running-conversation-is-not-edited", sending(without_thinking)),
    "has no name": ("a-loop-outlives-its-account", sending(lambda dispatch: replace(dispatch, edits=()))),
    "although east had finished it": ("a-finished-stream-is-whole", serving(ending_in_a_break)),
    "gets other bytes": ("a-loop-survives-a-new-name", hearing(lambda reply: replace(reply, body=reply.body + b" "))),
    "retry-after is missing": (
        "a-wait-in-words-reaches-the-client",
        raising(lambda error: UnservedError(error.status, "", body=error.body)),
    ),
    "gets another with 502": ("a-block-goes-nowhere-else", raising(lambda _: UnservedError(502, "Bad gateway"))),
    "west was up and was not asked": ("a-loop-outlives-its-account", FAULTS["leaves-a-loop-with-its-account"].build()),
    "from east to north too early": ("another-model-waits-for-the-user", AllOneModel()),
    "times in a row": ("a-dead-backend-is-left-alone-and-comes-back", EachWithItsOwnStore()),
    "left that one in silence": ("a-client-that-left-a-silent-backend-goes-elsewhere", telling(a_tenant_each)),
    "nothing but unexplained errors": ("an-unlisted-error-traps-nobody", telling(a_tenant_each)),
    "passes over east": ("an-expired-login-is-the-clients-to-mend", telling(lambda _: {"proposal": "west"})),
    "outside that route": (
        "a-loop-follows-its-client-to-another-route",
        telling(lambda _: {"candidates": ["east", "north"]}),
    ),
    "refused the client's own key": ("an-expired-login-is-the-clients-to-mend", telling(lambda _: {"client_keys": {}})),
    "after an unexplained error": (
        "an-unlisted-error-traps-nobody",
        hearing(lambda reply: Reply(status=500, body=b"{}", close=reply.close)),
    ),
    "is sent 6 times to 2 backends": ("sends-are-bounded", FAULTS["replays-a-post"].build()),
    "is never closed": ("a-finished-stream-is-whole", hearing(lambda reply: replace(reply, close=None))),
}


@pytest.mark.parametrize("words", BREACHES)
def test_the_judge_sees_a_breach_without_any_expectation(words):
    name, target = BREACHES[words]
    scenario = LAWS[f"{name}@anthropic-messages"]
    unasserted = tuple(replace(step, expected=type(step.expected)()) for step in scenario.steps)
    found = failures(replace(scenario, steps=unasserted), target)
    assert any(words in failure for failure in found), found


@pytest.mark.long
@pytest.mark.parametrize(
    ("fault", "law"),
    [
        ("edits-without-a-reason", "no_change_without_reason"),
        ("leaves-a-loop-with-its-account", "no_needless_failure"),
        ("tries-a-block-elsewhere", "sent_where_it_belongs"),
        ("replays-a-post", "cost_is_bounded"),
    ],
)
def test_a_drawn_breach_shrinks_to_a_file_that_the_front_door_passes(fault, law, tmp_path):
    found = simulate_fleets(player_for(FAULTS[fault].build(), is_ours=True), 3, 10_000).counterexample
    path = write(tmp_path, found.corpus_file())
    (scenario,) = load_corpus(path).scenarios()
    assert (found.failure.invariant, len(scenario.steps) <= 4) == (law, True)
    assert found.failure.message in failures(scenario, FAULTS[fault].build())
    assert run(path, tmp_path)[0].exit_code == 0


def test_drawn_fleets_are_valid_and_draw_every_feature():
    drafts = [FleetDraft(1, number) for number in range(150)]
    assert all(scenario_of(draft.plan) for draft in drafts)
    assert {name for draft in drafts for name in +draft.occurred} >= set(FLEET_FEATURES)


def test_it_waits_for_nothing_opens_no_socket_and_leaves_the_random_module_alone(tmp_path, monkeypatch):
    text = """\
    fleet: {timeout_seconds: 3600, outages: [{backend: east, fails: hangs}]}
    steps: [{id: ask, at: 86400, proposal: east, expected: {asked: [east, west]}}]
"""
    (scenario,) = load_corpus(write(tmp_path, HEADER + text)).scenarios()
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(time, "sleep", None)
    state = random.getstate()
    assert failures(scenario, PolicyTarget()) == []
    assert random.getstate() == state


def test_the_manual_s_fleet_passes_and_can_be_explained(tmp_path):
    (example,) = [block for block in code_blocks("docs/reference/corpus.md", "yaml") if "fleet:" in block]
    path = write(tmp_path, example)
    assert run(path, tmp_path)[0].exit_code == 0
    assert "east → west" in cli("explain", path, "capped@anthropic-messages").stdout


def test_another_target_is_not_credited_with_our_guards(tmp_path):
    path = write(tmp_path, HEADER + "    fleet: {}\n    steps: [{id: ask}]\n")
    _, report = run(path, tmp_path, "--target", "python:harness.targets:PolicyTarget")
    assert [one["needs"] for one in report["unsupported"]] == [["our own front door"]]


@pytest.mark.parametrize(
    ("fleet", "step", "words"),
    [
        ("", "at: 3", "at needs a fleet"),
        ("fleet: {}", "fails: 500", "a fleet does not play fails"),
        ("fleet: {}", "expected: {cached: true}", "a fleet does not observe cached"),
        ("fleet: {}", "route: other", 'the route "other" is not declared'),
        ("fleet: {outages: [{backend: south, fails: dead}]}", "", 'the model "south" is not declared'),
        ("fleet: {outages: [{backend: east, fails: dead, wait: words}]}", "", "name a wait"),
        ("fleet: {restarts: [{at: 1, renames: {east: west}}]}", "", "the name of another backend"),
        ("fleet: {restarts: [{at: 1, replica: 1}]}", "", "the last replica is 0"),
    ],
)
def test_what_a_fleet_cannot_play_is_refused(tmp_path, fleet, step, words):
    with pytest.raises(InvalidInputError) as refusal:
        load_corpus(write(tmp_path, f"{HEADER}    {fleet}\n    steps: [{{id: ask, {step}}}]\n"))
    assert words in str(refusal.value.problems)
