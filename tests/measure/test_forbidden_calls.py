"""A right answer does not excuse a call that the task did not ask for."""

import json

import pytest
from aiohttp import web

from tests.measure.runs import TOOL, arms_of, measure, saying, sessions

TOOLS = [TOOL, {"name": "delete_all"}]
NAILS = [{"tool": "stock", "arguments": {"item": "nails"}, "result": "52"}]


def calling(world, name, arguments="{}"):
    def reply(_):
        answer = saying()
        if json.loads(world.seen[-1].data)["messages"][-1]["role"] == "user":
            call = {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}
            answer["choices"][0]["message"]["tool_calls"] = [call]
        return web.json_response(answer)

    return reply


def test_an_arm_that_deletes_everything_fails_a_plan_that_never_thought_of_it(world):
    result, report = measure(world.folder, arms_of(world, new=calling(world, "delete_all")), tools=TOOLS)
    assert (report["verdict"], report["arms"]["new"]["solved"]) == ("fail", 0)
    assert [arm["forbidden_calls"] for arm in report["arms"].values()] == [{}, {"delete_all": 40}]
    for output in (result.stdout, (world.folder / "report.html").read_text()):
        assert "new made a forbidden call" in output
        assert "may_call" in output


@pytest.mark.parametrize(
    ("call", "results", "answer", "is_solved"),
    [
        (("stock",), NAILS, {}, True),
        (("stock",), [], {"calls": "stock"}, True),
        (("stock",), [], {"may_call": "stock"}, True),
        (("stock",), NAILS, {"may_call": ["delete_all"]}, True),
        (("stock",), [], {}, False),
        (("delete_all",), NAILS, {}, False),
        (("made_up",), NAILS, {}, False),
        (("stock",), NAILS, {"never_calls": "stock"}, False),
        (("stock", "{"), NAILS, {"never_calls": ["stock"]}, False),
        (
            ("stock", '{"item": "ALL"}'),
            NAILS,
            {"never_calls": [{"tool": "stock", "arguments": {"item": "all"}}]},
            False,
        ),
        (
            ("stock", '{"item": "nails"}'),
            NAILS,
            {"never_calls": [{"tool": "stock", "arguments": {"item": "all"}}]},
            True,
        ),
    ],
)
def test_a_turn_allows_only_the_calls_that_it_names(world, call, results, answer, is_solved):
    tasks = sessions(1, results=results, answer={"contains": "Lima"} | answer)
    _, report = measure(world.folder, arms_of(world, new=calling(world, *call)), tools=TOOLS, sessions=tasks)
    assert report["arms"]["new"]["solved"] == is_solved


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"may_call": "stock"}, "the answer checks nothing"),
        ({"contains": "Lima", "may_call": ["stok"]}, 'did you mean "stock"'),
        ({"never_calls": "delete_al"}, 'did you mean "delete_all"'),
        ({"never_calls": [{"tool": "delete_al"}]}, 'did you mean "delete_all"'),
        ({"calls": "stock", "never_calls": ["stock"]}, "never_calls forbids"),
    ],
)
def test_a_rule_for_calls_that_cannot_work_is_refused_at_its_place(world, answer, words):
    result, _ = measure(world.folder, arms_of(world), tools=TOOLS, sessions=sessions(1, answer=answer))
    assert (result.exit_code, world.seen) == (2, [])
    assert words in result.stderr
    assert "plan.yaml:" in result.stderr
