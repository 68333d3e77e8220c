"""A healthy recording passes, and an incident fails at the request that broke."""

import itertools

import pytest

from harness.corpus.load import load_corpus
from harness.providers.apis import APIS
from harness.providers.emulator import Providers
from harness.providers.parts import Backend
from harness.replay.loop import replay
from harness.targets import Capabilities, PolicyTarget
from tests.captures.traffic import Agent, Follower, failing, har, healthy, imported, incident
from tests.support import replayed, run

every_api = pytest.mark.parametrize("api", APIS)
with_and_without_ids = pytest.mark.parametrize("session", ["PRIVATE-session", ""], ids=["ids", "no ids"])


class SendsTheBodyOn(Follower):
    capabilities = Capabilities(evidence="a test", honours=Follower.capabilities.honours, reports=("model", "body"))


def shape(path):
    return [len(scenario.steps) for scenario in load_corpus(path).scenarios()]


@every_api
@with_and_without_ids
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_healthy_recording_passes_and_an_incident_fails_where_it_broke(api, session, stream, tmp_path):
    result, path = imported(tmp_path, healthy(api, session=session, stream=stream))
    assert "1 scenario, 4 steps, 0 incidents" in result.stdout
    assert failing(path) == failing(path, Follower()) == []
    assert [(row.final_model, row.warnings) for row in replayed(path).rows] == [("east", ())] * 3 + [("west", ())]

    result, path = imported(tmp_path, incident(api, session=session, stream=stream))
    assert "Incident: incident-1/request-3 (" in result.stdout
    assert "): a tool loop of east went to west" in result.stdout
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-3"])


def test_an_incident_fails_a_users_router_until_it_is_fixed(tmp_path):
    _, path = imported(tmp_path, har(incident("anthropic-messages", session="s")))
    broken, report = run(path, tmp_path, "--target", f"python:{__name__}:Follower")
    assert broken.exit_code == 1
    assert [bool(row["failures"]) for row in report["rows"]] == [False, False, True]
    assert "a tool loop moves from east to west" in broken.stderr
    fixed, _ = run(path, tmp_path, "--target", "python:harness.targets:PolicyTarget")
    assert fixed.exit_code == 0


@every_api
@with_and_without_ids
def test_a_capture_without_response_bodies_still_shows_the_incident(api, session, tmp_path):
    _, path = imported(tmp_path, har(incident(api, session=session), lambda _: {}))
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-3"])


@every_api
def test_conversations_that_open_alike_and_interleave_are_told_apart(api, tmp_path):
    first = Agent(api).says("Hello")
    second = Agent(api, first.log, providers=first.providers).says("Hello")
    for calls in (1, 1, 0):
        first.asks("east", calls=calls, reasons=True)
        second.asks("west", calls=calls, reasons=True)
    _, path = imported(tmp_path, first.log)
    assert (shape(path), failing(path), failing(path, Follower())) == ([3, 3], [], [])


def test_a_title_call_under_the_same_ids_does_not_take_the_loop(tmp_path):
    main = Agent("openai-chat", session="s").says("Fix it").asks("east", calls=1)
    Agent("openai-chat", main.log, session="s", providers=main.providers).says("A title?").asks("west")
    _, path = imported(tmp_path, main.asks("east").log)
    assert (shape(path), failing(path), failing(path, Follower())) == ([3], [], [])


def test_a_loop_from_before_the_capture_is_not_put_down_to_the_last_speaker(tmp_path):
    main = Agent("openai-chat", session="s").says("Fix it").asks("east", calls=1)
    main.log.clear()
    Agent("openai-chat", main.log, session="s", providers=main.providers).says("A title?").asks("west")
    _, path = imported(tmp_path, main.asks("east", calls=1).asks("east").log)
    assert (shape(path), failing(path), failing(path, Follower())) == ([1, 2], [], [])


@with_and_without_ids
@pytest.mark.parametrize("are_twins", [False, True])
def test_held_state_that_moves_is_an_incident_whatever_the_answer(session, are_twins, tmp_path):
    backend = Backend(boundary="one" if are_twins else "")
    agent = Agent("openai-responses", session=session, providers=Providers({"east": backend, "west": backend}))
    agent.says("Hello").asks("east", store=True).history.clear()
    result, path = imported(tmp_path, agent.says("Go on").asks("west", previous_response_id=agent.whole["id"]).log)
    assert "state that east holds went to west" in result.stdout
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-2"])


def test_foreign_reasoning_fails_a_router_that_sends_it_on(tmp_path):
    agent = Agent("anthropic-messages").says("Hello").asks("east", reasons=True)
    result, path = imported(tmp_path, agent.says("Go on").asks("west", reasons=True).log)
    assert "reasoning of east went to west" in result.stdout
    assert (failing(path), failing(path, SendsTheBodyOn())) == ([], ["incident-1/request-2"])


@pytest.mark.parametrize(("fails", "stream"), [("429", False), ("stream_error", True)])
def test_a_failure_and_its_retry_are_one_conversation(fails, stream, tmp_path):
    agent = Agent("anthropic-messages", stream=stream).says("Hello").asks("east", fails=fails)
    result, path = imported(tmp_path, agent.asks("west", calls=1).asks("west").log)
    (scenario,) = load_corpus(path).scenarios()
    assert [step.dispatch for step in scenario.steps] == ["failed", "ok", "ok"]
    assert ("Refused" in result.stdout, failing(path)) == (False, [])


def test_a_refusal_that_no_move_explains_is_pointed_out(tmp_path):
    log = healthy("gemini")
    log[1] |= {"status": 400, "response": {"error": {"code": 400}}}
    result, _ = imported(tmp_path, log[:2])
    assert "Refused, though no state had moved: incident-1/request-2" in result.stdout


@pytest.mark.parametrize(
    ("asked", "served", "names"),
    [
        ("gpt-5", "gpt-5-2025-08-07", ["gpt-5"] * 2),
        ("openai/gpt-5:free", "gpt-5", ["openai/gpt-5:free"] * 2),
        ("gpt-5", "gpt-5-mini", ["gpt-5-mini"] * 2),
        ("auto", "gpt-5", ["gpt-5"] * 2),
        ("ft:gpt-5:PRIVATE::1", "ft:gpt-5:PRIVATE::1", ["model-1"] * 2),
    ],
)
def test_a_failed_request_has_the_name_of_the_model_that_answered_before(asked, served, names, tmp_path):
    log = Agent("openai-chat").says("Hello").asks("east", calls=1).asks("east", fails="500").log
    log[0]["response"]["model"] = served
    for line in log:
        line["request"]["model"] = asked
    _, path = imported(tmp_path, log)
    assert [row.proposed_model for row in replayed(path).rows] == names


def test_one_model_at_two_hosts_is_two_deployments(tmp_path):
    log = Agent("openai-chat").says("Hello").asks("east", calls=1).asks("east").log
    log[1]["url"] = log[1]["url"].replace("PRIVATE", "PRIVATE-2")
    result, _ = imported(tmp_path, log)
    assert "a tool loop of east went to east at host 2" in result.stdout


def test_requests_are_put_in_order_of_time_and_only_a_long_pause_is_kept(tmp_path):
    times = ["2026-01-31T09:00:00Z", 1769850002, "2026-01-31T10:00:05+01:00", "2026-01-31 10:00:05"]
    log = [line | {"time": time} for line, time in zip(healthy("gemini"), times, strict=True)]
    (scenario,) = load_corpus(imported(tmp_path, log[::-1])[1]).scenarios()
    assert [step.advance_seconds for step in scenario.steps] == [0, 0, 0, 3600]


@every_api
def test_the_file_grows_with_the_requests_and_not_with_their_histories(api, tmp_path):
    def lines(rounds):
        agent = Agent(api).says("Hello")
        for _ in range(rounds):
            agent.asks("east", calls=1, reasons=True)
        return imported(tmp_path, agent.log)[1].read_text().count("\n")

    assert lines(40) <= 10 * lines(5) <= 10 * 250


@every_api
def test_with_its_text_kept_a_target_gets_each_request_as_it_was_sent(api, tmp_path):
    agent = Agent(api, session="s").says("Hello: #1").asks("east", calls=1, seed=1).asks("east")
    del agent.history[1:]
    log = agent.says("Rewound \N{SNOWMAN}").asks("east").log
    _, path = imported(tmp_path, log, "--keep-text")
    played = itertools.chain(*(replay(scenario, PolicyTarget()) for scenario in load_corpus(path).scenarios()))
    assert [one.event.request.body for one in played] == [line["request"] for line in log]


def test_a_new_upload_is_not_put_down_to_the_last_answer(tmp_path):
    agent = Agent("anthropic-messages", session="s").says("Hello").asks("east", reasons=True)
    agent.history.append({"role": "user", "content": [{"type": "document", "source": {"file_id": "file_011CNha8"}}]})
    _, path = imported(tmp_path, agent.asks("east", reasons=True).log)
    assert failing(path) == []
