"""Traces, captures and the proxy's log, as people save them."""

import gzip
import json

import pytest

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript
from harness.providers.parts import Counts, Reply
from tests.captures import traffic
from tests.cost.runs import LOOP, cost, gateway, in_turn, priced, request, trace
from tests.proxy.world import MESSAGES, Agent, World, soon
from tests.support import write

ALL_LARGE = ("--small-share", "0")


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(LOOP.encode()),
        LOOP.encode("utf-8-sig"),
        LOOP.encode("utf-16"),
        LOOP.replace("\n", "\r\n"),
        json.dumps(json.loads(LOOP) | {"id": "x", "models": [], "totals": {}}, sort_keys=True, indent="\t"),
    ],
    ids=["gzip", "bom", "utf-16", "crlf", "more-fields"],
)
def test_a_trace_gives_the_same_report_however_it_is_saved(tmp_path, saved):
    assert priced(tmp_path, saved, name="other name") == priced(tmp_path, LOOP)


def test_a_folder_may_hold_a_licence(tmp_path):
    for name, text in {"LICENSE": "Apache", "README.md": '{"requests": 1', "deep/a.json": LOOP}.items():
        write(tmp_path / "in", text, name)
    result, report = cost(tmp_path, tmp_path / "in")
    assert (result.exit_code, report["sessions"], report["skipped"]) == (0, 1, [])


DAMAGED = {
    "negative": (LOOP.replace('"in": 1200', '"in": -5'), "26:10: "),
    "text": (LOOP.replace('"out": 10', '"out": "ten"', 1), "7:11: "),
    "nan": (LOOP.replace('"t": 0', '"t": NaN'), "5:9: "),
    "missing": (LOOP.replace('"hash_ids"', '"hashes"', 1), "4:3: "),
    "cut": (LOOP[:100], "9:3: invalid JSON"),
    "no-requests": (trace(), "3:14: "),
    "block-size": (LOOP.replace("100,", "0,", 1), "2:16: "),
    "in-a-sub-agent": (trace({"t": 0, "type": "subagent", "requests": [request(-1, 1)]}), "9:11: "),
    "cut-gzip": (gzip.compress(LOOP.encode())[:-20], "1:1: cannot be unpacked"),
    "bad-byte": (LOOP.encode().replace(b"text", b"t\xe9xt"), "21:7: byte 0xE9"),
    "deep": ('{"requests": ' + "[" * 100_000, "1:1: "),
    "prose": ("Dear reader", "1:1: this is not"),
}


@pytest.mark.parametrize(("text", "problem"), DAMAGED.values(), ids=DAMAGED)
def test_a_bad_trace_has_its_position_and_costs_no_other(tmp_path, text, problem):
    bad = write(tmp_path, text, "bad.json")
    result, report = cost(tmp_path, bad)
    assert (result.exit_code, report) == (2, None)
    assert result.stderr.startswith(f"{bad}:{problem}"), result.stderr
    result, report = cost(tmp_path, bad, write(tmp_path, LOOP, "good.json"))
    assert (result.exit_code, report["requests"]) == (0, 3)
    assert f"Skipped: {report['skipped'][0]}" in result.stderr
    assert report["skipped"][0].startswith(f"{bad}:{problem}")


def test_nothing_to_play_is_not_replaced_by_generated_sessions(tmp_path):
    (tmp_path / "empty").mkdir()
    good = write(tmp_path, LOOP, "good.json")
    for paths, words in (([tmp_path / "empty"], "no session"), ([good, tmp_path / "goof.json"], "no such file")):
        result, report = cost(tmp_path, *paths)
        assert (result.exit_code, report, words in result.stderr) == (2, None, True)


def captured(api, **options):
    agent = traffic.Agent(api, **options).says("PRIVATE question " * 400)
    agent.asks("east", calls=1).asks("east", fails="500").asks("east", calls=1).asks("east")
    return agent.says("PRIVATE follow-up").asks("east").log


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", [api for api in APIS if api != "openai-chat"])
def test_a_capture_is_played_without_a_word_of_it(tmp_path, api, stream):
    bodies = []
    turns = in_turn("a", "b")
    with gateway(tmp_path, lambda seen: bodies.append(str(seen.body)) or turns(seen)) as target:
        report = priced(tmp_path, traffic.har(captured(api, stream=stream)), *target, name="x.har")
    assert [report[name] for name in ("sessions", "requests", "loops", "moves_in_loops")] == [1, 4, 1, 2]
    assert (0.73 < report["baseline_cached_share"] < 0.75, 0.48 < report["cached_share"] < 0.5) == (True, True)
    assert "PRIVATE" not in str(bodies) + str(report)


def test_a_capture_has_its_own_counts_and_times(tmp_path):
    log = traffic.Agent("openai-chat").says("Hi").asks("east", calls=1).asks("east").says("And?").asks("east").log
    for line, time, tokens in zip(log, (1000, 1010, 2000), (1000, 1200, 1500), strict=True):
        line["time"] = time
        line["response"]["usage"] = {"prompt_tokens": tokens, "completion_tokens": 10}
    routed = priced(tmp_path, traffic.json_lines(log) + "{damage\n", *ALL_LARGE)["routed"]
    assert (routed["cached_input"], routed["pauses"], routed["output"]) == (100, 1500, 150)


def test_a_stored_history_is_all_shared(tmp_path):
    agent = traffic.Agent("openai-responses").says("Hi").asks("east")
    agent.history = []
    log = agent.says("And?").asks("east", previous_response_id=agent.whole["id"]).log
    for line, tokens in zip(log, (1000, 1200), strict=True):
        line["response"]["usage"] = {"input_tokens": tokens, "output_tokens": 10}
    assert priced(tmp_path, traffic.json_lines(log), *ALL_LARGE)["routed"]["cached_input"] == 100


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "s"}])
def test_the_proxys_own_log_and_capture_give_the_bill_of_the_trace(tmp_path, headers):
    with World(tmp_path) as world:
        client = world.proxy(world.emulators(), capture="capture.jsonl")
        agent = Agent(MESSAGES, headers=headers)
        for tokens, cached, calls in ((1000, 0, 1), (1200, 1000, 1), (1500, 1200, 0)):
            world.providers.script = FaultScript(
                reply=Reply(calls=calls, usage=Counts(input=tokens, cached=cached, output=10))
            )
            agent.ask(client)
        client.get("/v1/models")
        client.post("/v1/messages", content="{")
        soon(lambda: len(world.log) == 5)
    lines = ["Ready: http://127.0.0.1:4000, in front of east", *map(json.dumps, reversed(world.log))]
    for text in ("\n".join(lines), (tmp_path / "capture.jsonl").read_text()):
        with gateway(tmp_path, in_turn("a", "b")) as target:
            report = priced(tmp_path, text, *target, name="proxy.log")
        assert (report["baseline"]["total"], report["routed"]["total"]) == (2245, 3625)
        assert (report["moves_in_loops"], report["skipped"]) == (2, [])


def logged(second, tokens, cached, backend="east", **more):
    usage = {"input": tokens, "cached": cached, "output": 0}
    line = {"time": f"2030-01-01T00:00:{second:02}Z", "endpoint": "gemini turn", "seconds": 0, "usage": usage}
    names = dict.fromkeys(("client", "model", "session", "conversation", "reason"), "x")
    return json.dumps(line | names | {"backend": backend} | more) + "\n"


@pytest.mark.parametrize(
    ("second", "shared"),
    [(logged(1, 1100, 400), 400), (logged(1, 1100, 0, "west"), 1000), (logged(1, 300, 100, "west"), 100)],
    ids=["edited", "moved", "compacted"],
)
def test_what_two_lines_of_a_log_share(tmp_path, second, shared):
    assert priced(tmp_path, logged(0, 1000, 0) + second, *ALL_LARGE)["routed"]["cached_input"] == shared / 10


def test_a_log_goes_on_in_its_next_file_and_past_a_damaged_line(tmp_path):
    write(tmp_path, logged(0, 1000, 0) + logged(1, 1, 1)[:60] + "\n" + logged(2, 5, 0, client="other"), "in/a.log.1")
    write(tmp_path, logged(3, 1100, 1000) + logged(4, -1, 0), "in/a.log")
    _, report = cost(tmp_path, tmp_path / "in", *ALL_LARGE)
    assert (report["sessions"], report["requests"], report["routed"]["cached_input"]) == (2, 3, 100)
    assert [line.split("in/")[1].split(":")[:2] for line in report["skipped"]] == [["a.log", "2"], ["a.log.1", "2"]]


def test_a_logs_sessions_are_played_by_its_one_clock(tmp_path):
    lines = [logged(second, 1000 * second, 0, session=str(second)) for second in range(40, 0, -1)]
    lines.append(logged(50, 50_000, 0, session="1"))
    sizes = []
    with gateway(tmp_path, lambda seen: sizes.append(len(str(seen.body))) or ["a"]) as target:
        priced(tmp_path, "".join(lines), *target, "--full-size")
    assert (len(sizes), sizes) == (41, sorted(sizes))


def test_the_log_of_a_proxy_that_only_observes_shows_its_loops(tmp_path):
    result = logged(1, 1100, 1000, reason="observe_only", apply_would={"reason": "tool_or_protocol_state"})
    assert priced(tmp_path, logged(0, 1000, 0) + result)["loops"] == 1


def test_conversations_without_times_do_not_march_in_step(tmp_path):
    log = []
    for number in range(8):
        agent = traffic.Agent("anthropic-messages").says(f"Task {number}.")
        log += agent.asks("east", calls=1).asks("east", calls=1).asks("east", calls=1).asks("east").log
    with gateway(tmp_path, in_turn("a", "b")) as target:
        report = priced(tmp_path, traffic.json_lines([line | {"time": None} for line in log]), *target)
    assert (report["sessions"], report["loops_cut"] > 4, "no time" in report["warnings"][0]) == (8, True, True)


def test_answers_without_usage_are_counted(tmp_path):
    lines = logged(0, 1000, 0) + logged(1, 0, 0, usage=None) * 2 + logged(2, 0, 0, usage=None, status=429)
    report = priced(tmp_path, lines)
    assert (report["requests"], report["warnings"][0].startswith("The log has 2 answers without usage")) == (1, True)


def test_a_line_that_is_in_two_logs_counts_once(tmp_path):
    write(tmp_path, logged(0, 1000, 0, id="a") + logged(1, 1100, 1000, id="b"), "in/a.log.1")
    write(tmp_path, logged(1, 1100, 1000, id="b") + logged(2, 1200, 1100, id="c"), "in/a.log")
    assert cost(tmp_path, tmp_path / "in")[1]["requests"] == 3
