"""Tokens are counted and priced as providers bill them."""

import pytest

from harness.policy import Usage, usage_in
from harness.support.prices import Prices
from tests.measure.runs import USAGE, arms_of, measure, saying, sessions


@pytest.mark.parametrize(
    ("api", "payloads", "usage"),
    [
        ("openai-chat", [{"usage": {"prompt_tokens": 9, "completion_tokens": 2}}, {"usage": None}], Usage(9, 2)),
        (
            "openai-chat",
            [{"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}}],
            Usage(9, 2, 4),
        ),
        ("openai-chat", [{"usage": {"prompt_tokens": 9}}], None),
        (
            "openai-responses",
            [
                {
                    "response": {
                        "usage": {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 0}}
                    }
                }
            ],
            Usage(9, 2, 0),
        ),
        (
            "anthropic-messages",
            [
                {
                    "message": {
                        "usage": {
                            "input_tokens": 2,
                            "output_tokens": 1,
                            "cache_read_input_tokens": 4,
                            "cache_creation_input_tokens": 3,
                        }
                    }
                },
                {"usage": {"output_tokens": 7, "input_tokens": None}},
            ],
            Usage(9, 7, 4, 3),
        ),
        (
            "gemini",
            [{"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 5}}],
            Usage(9, 7, 0),
        ),
    ],
)
def test_usage_is_read_as_its_api_counts(api, payloads, usage):
    assert usage_in(api, payloads) == usage


CHAT = {"prompt_tokens": 90, "completion_tokens": 2}


@pytest.mark.parametrize(
    ("api", "counts", "usage"),
    [
        ("openai-chat", CHAT | {"total_tokens": 392}, Usage(90, 302)),
        (
            "openai-chat",
            CHAT | {"total_tokens": 92, "completion_tokens_details": {"reasoning_tokens": 1}},
            Usage(90, 2),
        ),
        ("openai-chat", CHAT | {"total_tokens": 0}, Usage(90, 2)),
        ("openai-chat", CHAT | {"completion_tokens_details": {"reasoning_tokens": 300}}, Usage(90, 302)),
        ("openai-chat", CHAT | {"cached_tokens": 40}, Usage(90, 2, 40)),
        ("openai-chat", CHAT | {"total_tokens": 92, "cache_creation_input_tokens": 40}, Usage(90, 2, None, 40)),
        ("openai-chat", CHAT | {"total_tokens": 592, "cache_read_input_tokens": 500}, Usage(590, 2, 500)),
        (
            "openai-chat",
            CHAT
            | {
                "prompt_tokens_details": {
                    "cache_creation_tokens": 40,
                    "cache_creation_token_details": {"ephemeral_1h_input_tokens": 30},
                }
            },
            Usage(90, 2, None, 40, 30),
        ),
        ("openai-responses", {"input_tokens": 90, "output_tokens": 2, "total_tokens": 392}, Usage(90, 302)),
        (
            "gemini",
            {"promptTokenCount": 9, "toolUsePromptTokenCount": 80, "totalTokenCount": 89},
            Usage(89, 0, 0, from_tools=80),
        ),
        ("gemini", {"promptTokenCount": 9, "candidatesTokenCount": 2, "totalTokenCount": 89}, Usage(9, 80, 0)),
        ("anthropic-messages", {"input_tokens": 9, "output_tokens": 2, "iterations": [{"input_tokens": "9"}]}, None),
    ],
)
def test_tokens_outside_the_main_counts_are_counted_once(api, counts, usage):
    assert usage_in(api, [{"usageMetadata" if api == "gemini" else "usage": counts}]) == usage


def test_an_arm_that_counts_reasoning_only_in_its_total_is_dear(world):
    _, report = measure(world.folder, arms_of(world, new=saying(usage=USAGE | {"total_tokens": 17_000})))
    assert report["verdict"] == "fail"
    assert report["comparisons"]["new"]["cost"]["estimate"] == pytest.approx((550 + 16_000 * 4) / 950)


def test_tokens_that_one_request_writes_and_reads_are_priced_as_both():
    details = {"cached_tokens": 80, "cache_write_tokens": 80}
    usage = usage_in("openai-chat", [{"usage": CHAT | {"prompt_tokens_details": details}}])
    prices = Prices(prompt=10, output=0, cached_input=1, cache_write=3)
    assert usage.cost(prices) == pytest.approx((10 * 10 + 80 * 1 + 80 * 3) / 1e6)


def iteration(kind, prompt, output, **more):
    return {"type": kind, "input_tokens": prompt, "output_tokens": output, **more}


PRICES = {"small": {"prompt": 1, "output": 5, "cache_write": 1.25}, "large": {"prompt": 10, "output": 50}}
MESSAGE = iteration("message", 100, 10)
WRITES = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 600}}


def figures_of(world, counts, prices=PRICES):
    answer = {"model": "small", "content": [{"type": "text", "text": "Lima"}], "usage": MESSAGE | counts}
    plan = {"api": "anthropic-messages", "prices": prices, "sessions": sessions(1)}
    arms = arms_of(world, new=answer)
    measure(world.folder, arms, **plan)
    # The report is derived again, so that the counts must survive the file of outcomes.
    return measure(world.folder, arms, "--resume", **plan)[1]["arms"]["new"]


@pytest.mark.parametrize(
    ("counts", "millionths"),
    [
        ({"iterations": [MESSAGE]}, 150),
        ({"iterations": []}, 150),
        ({"iterations": [iteration("compaction", 9000, 200), MESSAGE]}, 150 + 10_000),
        ({"iterations": [MESSAGE, iteration("advisor_message", 100, 10, model="large")]}, 150 + 1500),
        ({"iterations": [iteration("message", 100, 0, model="large"), iteration("fallback_message", 100, 10)]}, 150),
        ({"iterations": [iteration("message", 100, 1, model="large"), iteration("fallback_message", 100, 10)]}, 1200),
        (WRITES, 150 + 400 * 1.25 + 600 * 2),
        ({"iterations": [MESSAGE | WRITES]}, 150 + 400 * 1.25 + 600 * 2),
    ],
)
def test_anthropics_iterations_and_one_hour_writes_are_priced(world, counts, millionths):
    assert figures_of(world, counts)["cost"] == pytest.approx(millionths / 1e6)


def test_a_plan_may_price_one_hour_writes_itself(world):
    prices = {"small": PRICES["small"] | {"cache_write_1h": 3}}
    assert figures_of(world, WRITES, prices)["cost"] == pytest.approx((150 + 400 * 1.25 + 600 * 3) / 1e6)


def test_an_advisor_without_a_price_is_named(world):
    figures = figures_of(world, {"iterations": [MESSAGE, iteration("advisor_message", 1, 1, model="other")]})
    assert (figures["cost"], figures["unpriced"]) == (None, ["other"])
