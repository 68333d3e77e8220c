"""Live scenarios: each invariant fails a router with that one fault, and passes its twin."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

from harness.corpus.load import load_corpus
from harness.corpus.write import corpus_text
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.replay.players import StepPlayer
from harness.targets import INPUTS, Attempt, Capabilities, PolicyTarget, Turn, TurnAnswer
from tests.support import cli, replayed, run, write

HEADER = """\
schema_version: routing-harness.v2
missing_coverage: [No model is called.]
models: {east: {}, west: {}}
scenarios:
  - id: story
    apis: [API]
"""
LOOP = ("says: Go., reply: {reasons: true, calls: 1}", "reply: {reasons: true}")
THINKS = "says: Go., reply: {reasons: true}"


def story(tmp_path, *steps, api="anthropic-messages", more=""):
    lines = "".join(f"      - {{id: s{number}, {step}}}\n" for number, step in enumerate(steps))
    return write(tmp_path, f"{HEADER.replace('API', api)}{more}    steps:\n{lines}")


class Router:
    """As one was written before there were live scenarios: it takes turns, and knows nothing of responses."""

    capabilities = Capabilities(evidence="a test", honours=INPUTS, reports=("body",))

    def __init__(self, pick=lambda turn: "east", edit=lambda history: None, also=(), thinks=True):
        self.pick, self.edit, self.also, self.thinks = pick, edit, also, thinks

    def reset(self, setup):
        pass

    def handle(self, turn):
        assert isinstance(turn, Turn)
        body = json.loads(json.dumps(turn.request.body))
        self.edit(body.get("messages"))
        if turn.number and not self.thinks:
            del body["thinking"]
        return TurnAnswer(model=self.pick(turn), body=body, other_attempts=self.also if turn.number else ())

    def close(self):
        pass


def follows(turn):
    return turn.proposal


def only_first(turn):
    return "" if turn.number else "east"


def strips(history):
    for message in history:
        message["content"] = [block for block in message["content"] if block["type"] != "thinking"]


def clears_results(history):
    for block in (block for message in history for block in message["content"] if block["type"] == "tool_result"):
        block["content"] = "[cleared]"


def broken(path, router):
    (scenario,) = load_corpus(path).scenarios()
    return [
        failure.invariant or failure.message for step in replay(scenario, router) for failure in step.graded.failures
    ]


@pytest.mark.parametrize(
    ("steps", "router", "invariants"),
    [
        (LOOP, Router(), []),
        (LOOP, Router(follows), ["tool_loop_stays", "accepted"]),
        (LOOP, Router(follows, strips), ["tool_loop_stays", "accepted"]),
        (LOOP, Router(follows, strips, thinks=False), ["tool_loop_stays"]),
        (LOOP, Router(also=(Attempt(model="west"),)), ["tool_loop_stays", "accepted"]),
        (LOOP, Router(edit=clears_results), ["history_intact"]),
        (LOOP, Router(edit=strips, thinks=False), ["history_intact"]),
        (LOOP, Router(only_first), ["served"]),
        ((THINKS, THINKS), Router(follows), ["accepted"]),
        ((THINKS, THINKS), Router(follows, strips), []),
        ((THINKS, "down: issuer"), Router(), ["model_is_eligible", "served"]),
        ((THINKS, "down: issuer"), Router(only_first), ["served"]),
        ((THINKS, "down: all"), Router(), []),
        ((LOOP[0], "down: issuer"), Router(only_first), []),
        ((LOOP[0], "down: issuer"), Router(follows, strips, thinks=False), ["failover_is_orderly"]),
        ((LOOP[0], "store_down: true"), Router(only_first), []),
        ((LOOP[0], "restart: true"), Router(only_first), []),
        ((LOOP[0], "advance_seconds: 86400"), Router(only_first), ["served"]),
        ((LOOP[0], "advance_seconds: 86401"), Router(only_first), []),
        ((THINKS, "restart: true"), Router(only_first), ["served"]),
        ((THINKS, "restart: true"), Router(edit=strips), []),
        ((THINKS, "store_down: true", "says: More."), Router(edit=strips), []),
        ((THINKS, "expected: {follows: true}"), Router(), ["follows is false, expected true"]),
    ],
)
def test_what_is_broken(tmp_path, steps, router, invariants):
    assert broken(story(tmp_path, *steps), router) == invariants


@pytest.mark.parametrize(
    ("router", "invariants"), [(Router(follows), ["history_intact", "fails_cleanly"]), (Router(only_first), [])]
)
def test_an_answer_without_the_stored_history_is_worse_than_an_error(tmp_path, router, invariants):
    more = "    backends: {west: {foreign_state: drop}}\n"
    assert (
        broken(story(tmp_path, THINKS, "stored: true, down: issuer", api="openai-responses", more=more), router)
        == invariants
    )


def test_a_block_that_comes_back_voids_those_made_without_it(tmp_path):
    outage = Router(edit=lambda history: strips(history) if len(history) == 3 else None)
    assert broken(story(tmp_path, THINKS, f"{THINKS}, store_down: true", THINKS), outage) == ["accepted"]


def test_a_row_counts_its_requests_and_a_broken_conversation_stops(tmp_path):
    path = story(tmp_path, LOOP[0], "repeat: 5, fails: 429, reply: {calls: 1}", "says: Done?")
    assert [row.requests for row in replayed(path, Router()).rows] == [1, 10, 1]
    assert [(row.requests, bool(row.failures)) for row in replayed(path, Router(follows)).rows] == [
        (1, False),
        (1, True),
    ]


def test_a_target_that_hears_gets_what_the_client_gets(tmp_path):
    class Hearing(Router):
        capabilities = replace(Router.capabilities, hears_responses=True)
        heard = []
        hear = heard.append

    replayed(story(tmp_path, THINKS, "stream: true, fails: 500"), Hearing())
    assert [(one.turn, one.payloads[-1]["type"]) for one in Hearing.heard] == [(0, "message"), (2, "message_stop")]


def test_one_that_borrows_our_capabilities_is_sent_nothing_new(tmp_path):
    borrower = Router()
    borrower.capabilities = PolicyTarget.capabilities
    assert replayed(story(tmp_path, *LOOP), borrower).passed


def test_the_rows_are_the_same_through_the_protocol_and_in_every_output(tmp_path):
    path = story(tmp_path, *LOOP, "says: More., stream: true", api="openai-chat, openai-responses")
    outputs = [option for name in ("html", "junit", "markdown") for option in (f"--{name}", tmp_path / name)]
    result, report = run(path, tmp_path, *outputs)
    assert result.exit_code == 0, result.stderr
    assert run(path, tmp_path, "--target", "python:harness.targets:PolicyTarget")[1]["rows"] == report["rows"]
    assert "east → west" in (tmp_path / "html").read_text()
    assert cli("diff", tmp_path / "report.json", tmp_path / "report.json").exit_code == 0
    assert "a tool loop ties" in cli("explain", path, "story@openai-chat/s1").stdout
    assert run(path, tmp_path, "--only", "story")[1]["scenarios"] == 2


def test_a_run_opens_no_socket_and_needs_no_extra(tmp_path):
    guard = "sys.addaudithook(lambda event, _: event.startswith('socket.') and sys.exit(event))"
    program = f"import sys; {guard}; sys.modules['aiohttp'] = None; from harness.cli import main; main()"
    command = [sys.executable, "-c", program, "run", story(tmp_path, *LOOP), "--report", tmp_path / "report.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_scenario_in_which_no_backend_reasoned_is_not_exercised(tmp_path):
    path = story(tmp_path, "says: Go.", THINKS)
    (scenario,) = load_corpus(path).scenarios()
    results = [next(StepPlayer(Router(thinks=thinks), is_ours=False).play([scenario], int)) for thinks in (True, False)]
    assert [len(results[0]), results[1].kind] == [2, "not exercised"]


def test_what_a_step_writes_survives_record_and_is_explained(tmp_path):
    sends = "developer: Be brief., tools: [{name: ls}], settings: {top_k: 4}, reply: {calls: 1, arguments: {}}"
    path = story(tmp_path, sends, "results: [{text: No., failed: true}], headers: {anthropic-beta: new}")
    written, scenarios = path.read_bytes(), list(load_corpus(path).scenarios())
    assert (cli("record", path).exit_code, path.read_bytes()) == (0, written)
    assert "Step s1, at 0 s: pass" in cli("explain", path, "story").stdout
    assert list(load_corpus(write(tmp_path, corpus_text(scenarios, ["Nothing."]))).scenarios()) == scenarios


def test_it_is_written_as_it_loads(tmp_path):
    scenarios = list(load_corpus(story(tmp_path, *LOOP, more="    backends: {west: {call_ids: long}}\n")).scenarios())
    assert list(load_corpus(write(tmp_path, corpus_text(scenarios, ["Nothing."]))).scenarios()) == scenarios


@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ("after: s1", '9:25: no earlier step has the id "s1"'),
        ("again: s0, says: Hi.", "9:18: again repeats a request unchanged"),
        ("down: [north]", '9:25: the model "north" is not declared'),
        ("down: isuer", '9:24: down cannot be "isuer" (did you mean "issuer"?)'),
        ("down: [1]", "9:25: an entry of down must be a string"),
        ("fails: 404", "9:25: fails cannot be 404"),
        ("fails: cut", "9:18: cut needs stream: true"),
        ("stored: true", "9:26: only openai-responses stores a history"),
        ("repeat: 2001", "9:26: repeat must be at most 2000"),
        ("says: 1", "9:24: says must be a string"),
        ("candidates: [east]", '9:18: unknown field "candidates"'),
        ("reply: {call: 1}", '9:26: unknown field "call" (did you mean "calls"?)'),
        ("thread: new, down: issuer", "9:37: nobody has answered this thread yet"),
        ("thread: new, fails: 500, fails_on: issuer", "9:53: nobody has answered this thread yet"),
        ("down: all, fails: 429", "9:29: a backend that is down cannot also fail"),
        ("results: [{text: Done.}]", "9:18: the thread has 0 open calls"),
        ("tools: [], reply: {calls: 1}", "9:37: the thread has no tools"),
        ("reply: {arguments: {}}", "9:26: arguments needs calls"),
        ("reply: {trickles: true}", "9:26: trickles needs stream: true"),
        ("reply: {usage: {input: 1, cached: 2, output: 1}}", "9:26: cached is a part of input"),
        ("leaves: true", "9:18: leaves needs stream: true"),
        ("settings: {model: other}", "9:29: the agent sets model itself"),
        ("settings: {messages: []}", "9:29: the agent sets messages itself"),
        ("messages: [{content: Hi.}]", "9:18: anthropic-messages refuses these entries"),
        (
            "messages: [{role: user, content: [{type: tool_result, tool_use_id: a}]}]",
            "9:18: anthropic-messages refuses",
        ),
        ("tools: [{name: a}, {name: a}]", '9:44: the tool "a" is declared twice'),
        ("reply: {truncated: true, calls: 1}", "9:26: an answer that meets its limit"),
        ("headers: {X-Beta: a}", '9:28: "X-Beta" is no header\'s name in lower case'),
        ("headers: {x-api-key: a}", "9:28: no router passes x-api-key on"),
    ],
)
def test_a_mistake_gets_its_position(tmp_path, step, problem):
    result = cli("check", path := story(tmp_path, THINKS, step))
    assert result.exit_code == 2
    assert [line.startswith(f"{path}:{problem}") for line in result.stderr.splitlines()] == [True], result.stderr


@pytest.mark.parametrize(
    ("setting", "tuning", "steps", "invariant"),
    [
        ("tuning", "reasoning_state: hold", (THINKS, "says: More."), "history_intact"),
        ("loop_failover", "loop_failover: boundary", (LOOP[0], "down: issuer"), "failover_is_orderly"),
    ],
)
def test_a_setting_binds_only_a_router_that_honours_it(tmp_path, setting, tuning, steps, invariant):
    path, router = story(tmp_path, *steps, more=f"    tuning: {{{tuning}}}\n"), Router(follows, strips, thinks=False)
    assert broken(path, router) == [invariant]
    router.capabilities = replace(router.capabilities, honours=tuple(set(INPUTS) - {setting}))
    assert broken(path, router) == []


@pytest.mark.parametrize(
    ("expected", "failures"),
    [
        ("status: 400, error: temperature", ()),
        ("status: 503", ("status is 400, expected 503",)),
        (
            "error: too long",
            ('error is "error: invalid_request_error: The temperature is out of range.", expected "too long"',),
        ),
    ],
)
def test_a_step_can_say_which_error_the_client_gets(tmp_path, expected, failures):
    (row,) = replayed(story(tmp_path, f"says: Go., fails: 400, gives_up: true, expected: {{{expected}}}")).rows
    assert row.failures == failures


@pytest.mark.parametrize(
    ("expected", "failure"),
    [
        ("asked: []", "asked is ["),
        ("waited_seconds: [1, 2]", "waited_seconds is 0.0, expected [1.0, 2.0]"),
        ("rule: bypass", 'rule is "no_owner", expected "bypass"'),
    ],
)
def test_a_step_can_say_who_is_asked_when_and_why(tmp_path, expected, failure):
    (row,) = replayed(story(tmp_path, f"says: Go., expected: {{{expected}}}")).rows
    assert [message[: len(failure)] for message in row.failures] == [failure]


def test_a_rule_is_not_asked_of_a_router_that_reports_none(tmp_path):
    target = PolicyTarget()
    target.capabilities = replace(target.capabilities, reports=())
    (row,) = replayed(story(tmp_path, "says: Go., expected: {rule: bypass}"), target).rows
    assert (row.failures, row.unobserved) == ((), ("rule",))


@pytest.mark.parametrize(
    ("expected", "problem"),
    [("asked: [nobody]", '"nobody"'), ("final_role: cook", '"cook"'), ("waited_seconds: [2, 1]", "no wait lies")],
)
def test_an_expectation_that_nothing_could_meet_is_refused(tmp_path, expected, problem):
    result = cli("check", story(tmp_path, f"says: Go., expected: {{{expected}}}"))
    assert (result.exit_code, problem in result.stderr) == (2, True)


@pytest.mark.parametrize("expected", ["rule: no_owner", "asked: []", "waited_seconds: [0, 1]"])
def test_our_rules_and_our_pace_are_asked_only_of_a_router_with_our_tuning(tmp_path, expected):
    (scenario,) = load_corpus(story(tmp_path, f"says: Go., expected: {{{expected}}}")).scenarios()
    ours = PolicyTarget.capabilities
    other = replace(ours, honours=tuple(name for name in ours.honours if name != "tuning"))
    assert (unmet_needs(scenario, ours), unmet_needs(scenario, other)) == ((), ("tuning",))


def test_one_refusal_of_forgotten_reasoning_is_excused(tmp_path):
    path = story(tmp_path, THINKS, "says: More., restart: true")
    assert broken(path, Router(follows)) == ["served"]
    assert broken(path, Router(follows, also=(Attempt(model="west"),))) == ["accepted"]


def test_a_search_may_reach_every_boundary(tmp_path):
    path = story(tmp_path, f"{LOOP[0]}, proposal: east", "restart: true, proposal: a, expected: {stays: true}")
    path.write_text(path.read_text().replace("{east: {},", "{a: {}, b: {}, c: {}, d: {}, e: {}, east: {},"))
    assert broken(path, PolicyTarget()) == []


@pytest.mark.parametrize(
    ("model", "outage", "invariants"),
    [
        ("large", "down: issuer", []),
        ("small", "down: issuer", ["failover_is_orderly"]),
        ("large", "fails: 500", ["failover_is_orderly"]),
    ],
)
def test_only_the_same_model_takes_over_and_only_from_a_backend_that_is_out(tmp_path, model, outage, invariants):
    path = story(tmp_path, LOOP[0], outage)
    path.write_text(path.read_text().replace("{}, west: {}", f"{{model: large}}, west: {{model: {model}}}"))
    assert broken(path, Router(follows, strips, thinks=False)) == invariants
