"""Cases that are small enough to work out on paper."""

import json
import random

import pytest

from harness.providers.apis import APIS
from tests.cost.runs import LOOP, cost, gateway, in_turn, priced, request, trace
from tests.support import write

ALL_LARGE = ("--small-share", "0")
HALF = {"prompt": 0.625, "cached_input": 0.05, "output": 2.5}


def spent(report, side="routed"):
    return {name: units for name, units in report[side].items() if units}


@pytest.mark.parametrize("api", APIS)
def test_a_loop_in_turn_over_two_backends(tmp_path, api):
    with gateway(tmp_path, in_turn("a", "b"), api=api) as target:
        report = priced(tmp_path, LOOP, *target)
    usual = {"output": 150, "cold_starts": 1250, "new_input": 625}
    assert spent(report, "baseline") == {"total": 2245, "cached_input": 220, **usual}
    # The second finds nothing at b. The third finds the first's 1,000 tokens at a, and not the second's 200.
    assert spent(report) == {"total": 3625, "cached_input": 100, "moves": 1500, **usual}
    assert report["cost"]["low"] < report["cost"]["estimate"] == round(3625 / 2245, 6) < report["cost"]["high"]
    assert [report[name] for name in ("requests", "moves_in_loops", "loops", "loops_cut")] == [3, 2, 1, 1]
    assert (report["cached_share"], report["served_by"]) == (round(1000 / 3700, 6), {"a": 2, "b": 1})


def test_a_move_between_turns_costs_and_cuts_no_loop(tmp_path):
    with gateway(tmp_path, in_turn("a", "a", "b", "b")) as target:
        requests = [request(10 * number, 10 + number, result=number % 2 == 1) for number in range(4)]
        report = priced(tmp_path, trace(*requests), *target)
    assert (report["routed"]["moves"], report["loops"], report["loops_cut"]) == (1100 * 1.25, 2, 0)


@pytest.mark.parametrize(("seconds", "pauses"), [(300, 0), (300.5, 1250)])
def test_a_cache_lasts_300_seconds(tmp_path, seconds, pauses):
    report = priced(tmp_path, trace(request(0, 10), request(seconds, 11)), *ALL_LARGE)
    assert (report["routed"]["pauses"], report["cost"]["estimate"]) == (pauses, 1)


def test_only_whole_blocks_of_a_prefix_are_found(tmp_path):
    first = request(0, [1, 2, 3], extra=70)
    first["hash_ids"].append(4)  # Some traces give the unfinished block an id too.
    report = priced(tmp_path, trace(first, first | {"t": 1}, request(2, [1, 9, 3])), *ALL_LARGE)
    assert report["routed"]["cached_input"] == (300 + 100) * 0.1


def test_sessions_share_no_cache(tmp_path):
    _, report = cost(tmp_path, write(tmp_path, LOOP, "a.json"), write(tmp_path, LOOP, "b.json"), *ALL_LARGE)
    assert (report["sessions"], report["routed"]["total"]) == (2, 2 * 2245)


def test_a_client_that_changes_its_model_starts_cold_on_one_backend_too(tmp_path):
    report = priced(tmp_path, trace(request(0, 10, model="x"), request(1, 11, model="y")), *ALL_LARGE)
    assert spent(report, "baseline") == spent(report) == {"total": 2725, "cold_starts": 2625, "output": 100}


@pytest.mark.parametrize("api", ["openai-chat", "gemini"])
def test_each_model_of_a_backend_has_its_cache_and_its_prices(tmp_path, api):
    models = in_turn("agent", "mini-1")

    def choose(seen):
        (model,) = models(seen)
        seen.path = seen.path.replace("agent", model)
        seen.body |= {"model": model} if "model" in seen.body else {}
        return ["a"]

    with gateway(tmp_path, choose, api=api, a={"model_prices": {"mini-*": HALF}}) as target:
        report = priced(tmp_path, LOOP, *target)
    assert (report["routed"]["total"], report["moves_in_loops"]) == (3625 - (1500 + 50) / 2, 2)


def test_the_baseline_has_the_first_backends_prices(tmp_path):
    dear = {"prompt": 2, "cache_write": 2.5, "cached_input": 0.2, "output": 10}
    with gateway(tmp_path, in_turn("b"), a={"prices": dear}, b={"prices": HALF}) as target:
        report = priced(tmp_path, LOOP, *target)
    assert (report["baseline"]["total"], report["cost"]["estimate"]) == (2 * 2245, 0.25)


def test_a_second_answer_is_paid_for_and_is_no_move(tmp_path):
    with gateway(tmp_path, lambda _: ["a", "b"]) as target:
        report = priced(tmp_path, LOOP, *target)
    assert (report["routed"]["repeats"], report["cost"]["estimate"], report["moves_in_loops"]) == (2245, 2, 0)
    assert report["served_by"] == {"a": 3, "b": 0}


def test_a_gateways_own_question_is_not_billed_as_the_session(tmp_path):
    def classify(seen):
        assert seen.ask("b", {"model": "m", "max_tokens": 1, "messages": seen.body["messages"][:1]})[0] == 200
        return ["a"]

    with gateway(tmp_path, classify) as target:
        assert priced(tmp_path, LOOP, *target)["routed"]["total"] == 2245


def test_a_request_that_is_refused_makes_no_gateway_look_cheap(tmp_path):
    answers = iter([["a"], 503, ["a"]])
    with gateway(tmp_path, lambda _: next(answers)) as target:
        result, report = cost(tmp_path, write(tmp_path, LOOP, "t.json"), *target)
    assert (report["unserved"], report["loops_cut"], report["cost"]["estimate"]) == (1, 1, 1)
    assert report["routed"]["total"] == 1500 * 1.25 + 1000 * 0.1 + 20 * 5
    assert "Unserved: 1 request" in result.stdout
    assert "without an answer: status 503" in result.stdout


def test_a_sub_agent_has_its_own_id_history_and_clock(tmp_path):
    agent = {
        "t": 400,
        "type": "subagent",
        "requests": [request(0, [0, 1, 50]), request(2, [0, 1, 50, 51], result=True)],
    }
    seen = []
    with gateway(tmp_path, lambda one: seen.append(one) or ["a"]) as target:
        report = priced(tmp_path, trace(request(399, 10), agent, request(401, 11, result=True)), *target)
    assert [("x-agent-id" in one.headers, len(one.body["messages"])) for one in seen] == [
        *((False, 1), (True, 1)),
        *((False, 3), (True, 3)),
    ]
    assert len({one.headers["x-session-id"] for one in seen}) == 1
    assert report["routed"]["cached_input"] == (200 + 1000 + 300) * 0.1


def test_a_compacted_history_begins_again(tmp_path):
    lengths = []
    with gateway(tmp_path, lambda one: lengths.append(len(one.body["messages"])) or ["a"]) as target:
        priced(tmp_path, trace(request(0, 10), request(1, 11), request(2, [0, 70]), request(3, [0, 70, 71])), *target)
    assert lengths == [1, 3, 1, 3]


@pytest.mark.parametrize(("stop", "moves"), [("tool_use", 1), ("end_turn", 0)])
def test_a_result_is_in_a_loop_although_its_prompt_has_changed_if_a_call_is_open(tmp_path, stop, moves):
    with gateway(tmp_path, in_turn("a", "b")) as target:
        report = priced(tmp_path, trace(request(0, [1, 2], stop=stop), request(1, [3, 4, 5], result=True)), *target)
    assert report["moves_in_loops"] == moves


def test_sessions_are_played_in_the_order_of_their_clocks(tmp_path):
    write(tmp_path, trace(request(0, 1), request(50, 2), request(51, 3)), "in/a.json")
    write(tmp_path, trace(request(1, 1), request(2, 2), request(90_000, 3)), "in/b.json")
    seen = []
    with gateway(tmp_path, lambda one: seen.append(one.headers["x-session-id"]) or ["a"]) as target:
        cost(tmp_path, tmp_path / "in", *target)
    assert "".join("ab"[name != seen[0]] for name in seen) == "abbaab"


@pytest.mark.parametrize("seed", range(5))
def test_branching_histories_agree_with_a_search_of_every_pair(tmp_path, seed):
    chance = random.Random(seed)
    requests = [request(0, [1])]
    for _ in range(60):
        base = chance.choice(requests[-6:])["hash_ids"]
        ids = base[: chance.choice([99, 99, chance.randrange(len(base) + 1)])] + chance.choices([1, 2], k=2)
        requests.append(request(requests[-1]["t"] + chance.choice([0, 20, 150]), ids))
    places = chance.choices("ab", k=len(requests))
    cached = 0
    for number, one in enumerate(requests):
        earlier = [other for place, other in zip(places, requests[:number], strict=False) if place == places[number]]
        warm = [other["hash_ids"] for other in earlier if one["t"] - other["t"] <= 300]
        ids = one["hash_ids"]
        cached += 100 * max(
            (end for other in warm for end in range(len(ids) + 1) if other[:end] == ids[:end]), default=0
        )
    with gateway(tmp_path, in_turn(*places)) as target:
        assert priced(tmp_path, trace(*requests), *target)["routed"]["cached_input"] == round(cached * 0.1, 2)


def test_a_gateway_is_told_the_sessions_tokens_and_may_see_their_size(tmp_path):
    sizes, usages = [], []

    def look(seen):
        sizes.append(len(json.dumps(seen.body)) // 4)
        usages.append(json.loads(seen.ask("a")[1])["usage"])
        return ["a"]

    text = trace(request(0, 100), request(1, 300, result=True))
    with gateway(tmp_path, look) as target:
        priced(tmp_path, text, *target)
        priced(tmp_path, text, *target, "--full-size")
    assert [round(size, -3) for size in sizes] == [0, 0, 10_000, 30_000]
    assert (usages[1]["cache_read_input_tokens"], usages[1]["input_tokens"]) == (10_000, 20_000)
