"""The command: its targets, its outputs, and its memory."""

import json
import shutil
import tracemalloc
import zlib
from pathlib import Path
from tempfile import TemporaryFile

import jsonschema
import pytest

from harness.cost.play import ClientSettings
from harness.cost.routers import Proposals, TargetRouter
from harness.cost.schedule import Workload, play_all
from harness.cost.sessions import TracedRequest, session_of
from tests.captures.traffic import Follower
from tests.cost.runs import LOOP, cost, gateway, in_turn, priced, request, trace
from tests.proxy.world import proxy_file
from tests.scorecard.card import EXAMPLES, copy
from tests.support import write

ROOT = Path(__file__).parents[2]
FEW = ("--sessions", "3")


def test_without_a_trace_it_plays_generated_sessions_and_says_so(tmp_path):
    result, report = cost(tmp_path, *FEW)
    assert (report["generated"], report["sessions"], "of 3 generated sessions" in result.stdout) == (True, 3, True)
    assert f"{report['requests']} of {report['requests']} requests" in result.stderr
    jsonschema.validate(report, json.loads((ROOT / "schemas/cost-report.schema.json").read_text()))
    assert priced(tmp_path, LOOP)["generated"] is False


def test_a_router_that_hashes_all_that_it_sees_gives_the_same_bytes(tmp_path):
    def by_hash(seen):
        return ["ab"[zlib.crc32(f"{seen.body} {seen.headers['x-session-id']}".encode()) >> 7 & 1]]

    outputs = []
    for _ in range(2):
        with gateway(tmp_path, by_hash) as target:
            _, report = cost(tmp_path, "--sessions", "1", *target, "--html", tmp_path / "out/cost.html")
        outputs.append([path.read_bytes() for path in sorted((tmp_path / "out").iterdir())])
    assert (outputs[0] == outputs[1], report["moves_in_loops"] > 5) == (True, True)


@pytest.mark.parametrize("options", [(), ("--without-ids",)])
def test_our_proxy_moves_no_loop_even_when_its_store_has_an_earlier_run(tmp_path, options):
    copy(EXAMPLES, tmp_path)
    paths = [write(tmp_path, LOOP, f"in/{number}.json") for number in range(12)]
    for _ in range(2):
        _, report = cost(tmp_path, *paths, "--target", f"gateway:{tmp_path}/protected.yaml", *options)
        assert (report["cost"]["estimate"], report["moves_in_loops"], report["unserved"]) == (1, 0, 0)


def test_an_id_has_the_same_issuer_in_every_run(tmp_path):
    ids = []
    for name in "aab":
        with gateway(tmp_path, lambda seen, name=name: ids.append(str(seen.body["messages"][1:2])) or [name]) as target:
            priced(tmp_path, LOOP, *target)
    first, again, elsewhere = (text.partition("toolu_")[2][:24] for text in ids[1::3])
    assert first == again != elsewhere


def test_without_ids_no_header_is_filled_in(tmp_path):
    with gateway(tmp_path, lambda seen: ["b" if "x-session-id" in seen.headers else "a"]) as target:
        result, report = cost(tmp_path, write(tmp_path, LOOP, "t.json"), *target, "--without-ids")
    assert (report["served_by"], "Only one backend was used" in result.stdout) == ({"a": 3, "b": 0}, True)


def test_a_proxys_file_brings_its_prices(tmp_path):
    prices = {"prompt": 2, "cache_write": 2.5, "cached_input": 0.2, "output": 10}
    backend = {"url": "https://api.anthropic.com", "key_env": "UNSET_KEY", "prices": prices}
    path = proxy_file(tmp_path, {"east": backend, "west": backend})
    assert priced(tmp_path, LOOP, "--target", f"proxy:{path}")["routed"]["total"] == 2 * 2245
    proxy_file(tmp_path, {"east": backend | {"prices": {"prompt": 2}}})
    result, _ = cost(tmp_path, "--target", f"proxy:{path}")
    assert (result.exit_code, "the prices of east are not complete" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("target", "cuts", "moves"),
    [("python:routers:Free", True, True), ("policy", False, True), ("python:routers:OnlyWhenCold", False, False)],
)
def test_routers_of_models(tmp_path, monkeypatch, target, cuts, moves):
    shutil.copy(ROOT / "docs/examples/cost/routers.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    requests = [request(number + number // 6 * 400, 10 + number, result=number % 3 > 0) for number in range(60)]
    report = priced(tmp_path, trace(*requests), "--target", target)
    assert (report["loops_cut"] > 0, report["routed"]["moves"] > 0) == (cuts, moves)
    assert min(report["served_by"].values()) > 0


def test_a_small_model_has_its_share_of_the_price(tmp_path):
    assert priced(tmp_path, LOOP, "--small-share", "1", "--small-price", "0.25")["cost"]["estimate"] == 0.25


def test_the_terminal_and_the_page_draw_where_the_money_went(tmp_path):
    page = tmp_path / "cost.html"
    with gateway(tmp_path, in_turn("a", "<b>"), **{"a": {}, "<b>": {}}) as target:
        result, _ = cost(tmp_path, write(tmp_path, LOOP, "t.json"), *target, "--html", page)
    assert (result.stdout.startswith("Cost: 1.61 times ("), "Only one" in result.stdout) == (True, False)
    assert ["Moves", "0.0%", "66.8%", "#" * 40] in [line.split() for line in result.stdout.splitlines()]
    assert 'width="264.8" height="32" fill="#d9434f"><title>Moves: 1,500 units' in page.read_text()
    assert "&lt;b&gt;: 1" in page.read_text()


def test_a_gateway_that_serves_nothing_has_no_cost(tmp_path):
    with gateway(tmp_path, lambda _: 500) as target:
        result, report = cost(tmp_path, write(tmp_path, LOOP, "t.json"), *target, "--html", tmp_path / "p.html")
    assert (result.exit_code, report["unserved"], report["cost"], report["cached_share"]) == (1, 3, None, None)


def test_a_wrong_key_stops_the_run_and_leaves_no_old_report(tmp_path):
    page = tmp_path / "cost.html"
    priced(tmp_path, LOOP, "--html", page)
    with gateway(tmp_path, lambda _: 401) as target:
        result, report = cost(tmp_path, *target, "--html", page)
    assert (result.exit_code, report, page.exists(), "ROUTING_HARNESS_KEY" in result.stderr) == (3, None, False, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [(("--api", "gemini"), "does not serve gemini"), (("--small-share", "0.3"), "not for a gateway")],
)
def test_an_option_that_does_not_fit_the_gateway(tmp_path, options, words):
    with gateway(tmp_path, in_turn("a")) as target:
        result, _ = cost(tmp_path, *target, *options)
    assert (result.exit_code, words in result.stderr) == (2, True)


def test_an_output_never_replaces_a_trace(tmp_path):
    path = write(tmp_path, LOOP, "in/trace.json")
    result, _ = cost(tmp_path, path.parent, "--html", path)
    assert (result.exit_code, path.read_text()) == (2, LOOP)


def test_memory_does_not_grow_with_the_sessions():
    def peak(count):
        sessions = (session_of([TracedRequest(time=t, input=9, output=1) for t in range(5)]) for _ in range(count))
        with TemporaryFile() as spool:
            tracemalloc.start()
            router = TargetRouter(Follower(), None, Proposals())
            played = sum(1 for _ in play_all(Workload(sessions, spool), router, ClientSettings(), "", at_once=4))
            most = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert played == count
        return most

    peak(10)
    assert (peak(220) - peak(20)) / 200 < 1000, "bytes for each further session"


def test_a_proxys_weights_count(tmp_path):
    backend = {"url": "https://api.anthropic.com", "key_env": "UNSET_KEY"}
    path = proxy_file(tmp_path, {"much": backend | {"weight": 10**6}, "little": backend})
    files = [write(tmp_path, LOOP, f"{number}.json") for number in range(12)]
    assert cost(tmp_path, *files, "--target", f"proxy:{path}")[1]["served_by"] == {"much": 36, "little": 0}


def test_prices_that_depend_on_the_model_need_its_name(tmp_path):
    prices = {"prompt": 2, "cache_write": 2.5, "cached_input": 0.2, "output": 10}
    backend = {"url": "https://api.anthropic.com", "key_env": "UNSET_KEY", "model_prices": {"claude-*": prices}}
    target = "--target", f"proxy:{proxy_file(tmp_path, {'east': backend}, routes={'c*': {'to': ['east']}})}"
    assert priced(tmp_path, LOOP, *target, "--model", "claude-x")["routed"]["total"] == 2 * 2245
    for options, words in (((), "name one with --model"), (("--model", "gpt"), "no route of it serves gpt")):
        result, _ = cost(tmp_path, *target, *options)
        assert (result.exit_code, words in result.stderr) == (2, True)


def test_a_gateway_is_asked_for_the_model_that_is_named(tmp_path):
    asked = set()
    with gateway(tmp_path, lambda seen: asked.add(seen.body["model"]) or ["a"]) as target:
        priced(tmp_path, LOOP, *target, "--model", "other")
    assert asked == {"other"}
    assert "only for a gateway" in cost(tmp_path, "--model", "other")[0].stderr


@pytest.mark.parametrize("of_b", [{}, {"prices": {"prompt": 3, "cached_input": 1, "output": 15}}])
def test_default_prices_beside_real_ones_are_named(tmp_path, of_b):
    with gateway(
        tmp_path, in_turn("a", "b"), a={"prices": {"prompt": 15, "cached_input": 1, "output": 75}}, b=of_b
    ) as target:
        result, report = cost(tmp_path, write(tmp_path, LOOP, "loop.json"), *target)
    assert ("b has no prices for agent" in result.stdout, len(report["warnings"])) == (not of_b, int(not of_b))


def test_prices_that_make_every_move_free_are_named(tmp_path):
    backend = {"prices": {"prompt": 3, "output": 15}}
    with gateway(tmp_path, in_turn("a", "b"), a=backend, b=backend) as target:
        report = priced(tmp_path, LOOP, *target)
    assert (report["cost"]["estimate"], "no lower price for cached_input" in report["warnings"][0]) == (1, True)
