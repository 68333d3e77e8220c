"""`measure` before emulators and scripted arms."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from jsonschema import validate

from harness.providers.apis import APIS
from harness.providers.drafts import Favourite
from harness.support.files import shipped
from tests.measure.runs import PRICES, TOOL, USAGE, arms_of, measure, saying, sessions
from tests.proxy.world import proxy_file
from tests.support import cli, code_blocks, free_port, write

ROOT = Path(__file__).parents[2]


def test_equal_arms_pass_with_the_cost_that_their_usage_says(world):
    result, report = measure(world.folder, arms_of(world))
    validate(report, json.loads((shipped("schemas") / "measure-report.schema.json").read_bytes()))
    assert (result.exit_code, report["verdict"], result.stderr.splitlines()[0]) == (
        0,
        "pass",
        "Playing 80 turns through 2 arms, in 80 requests.",
    )
    assert (report["arms"]["new"]["cost"], report["arms"]["new"]["cached_share"]) == (pytest.approx(40 * 950e-6), 0.5)
    assert report["comparisons"]["new"]["first_token"] is None


def _refusing(_):
    return web.Response(status=500, text="<script>")


@pytest.mark.parametrize(
    ("new", "fields", "verdict", "words"),
    [
        (saying("Quito"), {}, "fail", "new breaks quality_loss"),
        (saying(usage=USAGE | {"completion_tokens": 200}), {}, "fail", "new breaks cost_ratio"),
        (_refusing, {}, "fail", "new breaks quality_loss"),
        (_refusing, {"accept": {"cost_ratio": 2, "latency_ratio": 100}}, "inconclusive", "it was not measured"),
        (saying(usage=None), {}, "inconclusive", "cost_ratio of new: it was not measured"),
        (saying(model="other"), {}, "inconclusive", "prices has no 'other'"),
        (saying(), {"accept": {}}, "inconclusive", "the plan has no thresholds"),
        (saying(), {"sessions": sessions(12)}, "inconclusive", "sessions or more (28 to "),
        (saying(), {"sessions": sessions(12), "repeats": 4}, "inconclusive", "sessions or more (28 to "),
        (
            saying(),
            {"sessions": sessions(1), "accept": {"cost_ratio": 100}},
            "inconclusive",
            "needs at least 5 sessions",
        ),
    ],
)
def test_nothing_else_passes(world, new, fields, verdict, words):
    result, report = measure(world.folder, arms_of(world, new=new), **fields)
    assert (result.exit_code, report["verdict"], words in result.stdout) == (1, verdict, True), result.stdout


def test_errors_do_not_make_an_arm_cheap(world):
    def half(request):
        return (
            _refusing(request)
            if len([one for one in world.seen if one.backend == "new"]) % 2
            else web.json_response(saying())
        )

    _, report = measure(world.folder, arms_of(world, new=half), accept={"cost_ratio": 1})
    assert (report["verdict"], report["arms"]["new"]["errors"], report["arms"]["new"]["quality"]) == (
        "inconclusive",
        20,
        0.5,
    )


def test_the_order_is_seeded_and_favours_no_arm(world):
    arms = arms_of(world)

    def order(seed):
        world.seen.clear()
        measure(world.folder, arms, seed=seed)
        return [one.backend for one in world.seen]

    first = order(1)
    assert (Counter(first[::2]), first == order(1), first == order(2)) == ({"old": 20, "new": 20}, True, False)
    assert [path.name for path in sorted(world.folder.glob("*.jsonl.*"))] == [
        f"report.outcomes.jsonl.{n}" for n in (1, 2)
    ]


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("api", APIS)
def test_tool_loops_in_each_api_and_no_play_warms_another(world, api, stream):
    """Both arms are one backend, whose cache takes a prompt of this size."""
    world.providers.favourite, url = Favourite("stock", {"item": "Nails"}), world.server.url("east")
    results = [{"tool": "stock", "arguments": {"item": "nails"}, "result": "52 left"}]
    plan = {"api": api, "stream": stream, "repeats": 2, "system": "Be brief. " * 500, "tools": [TOOL]}
    plan |= {"sessions": sessions(2, 2, results=results, answer={"contains": "Done", "calls": "stock"})}
    plan |= {
        "prices": {"*": PRICES["m*"]},
        "body": {"cache_control": {"type": "ephemeral"}} if "anthropic" in api else {},
    }
    _, report = measure(world.folder, {name: {"url": url, "model": "m"} for name in ("old", "new")}, **plan)
    journal, new = world.providers.journal, report["arms"]["new"]
    assert [entry.cached_tokens > 0 for entry in journal] == [False, True, True, True] * 8
    assert ["52 left" in part.text for part in journal[-1].history if part.kind == "result"] == [True, True]
    assert (new["solved"], new["requests"], new["cost"] > 0, 0.6 < new["cached_share"] < 0.8) == (8, 16, True, True)
    assert (new["first_token_seconds"] is not None) == stream


def test_it_starts_our_proxy_and_counts_the_moves_that_it_prevents(world):
    arms = {}
    for mode in ("bypass", "apply"):
        path = proxy_file(world.folder / mode, world.emulators(), port=(port := free_port()), mode=mode)
        start = ["{python}", "-m", "harness", "proxy", str(path)]
        arms[mode] = {"url": f"http://127.0.0.1:{port}/v1", "model": "m", "proposals": ["east", "west"], "start": start}
    example = {
        "says": "Nails?",
        "results": [{"tool": "stock", "arguments": {"item": "nails"}, "result": "52"}],
        "reply": "52.",
    }
    _, report = measure(world.folder, arms, tools=[TOOL], examples=[example], sessions=sessions(10), concurrency=3)
    assert [(arm["moves_in_loops"] > 0, arm["errors"]) for arm in report["arms"].values()] == [(True, 0), (False, 0)]


def test_a_capped_run_goes_on_in_mid_session_and_then_reports_the_same_bytes(world):
    arms, plan = arms_of(world), {"sessions": sessions(30, 2), "accept": {"quality_loss": 0.1}}
    result, report = measure(world.folder, arms, max_requests=7, **plan)
    assert (result.exit_code, report["verdict"], report["sessions"], len(world.seen)) == (1, "inconclusive", 1, 7)
    with (world.folder / "report.outcomes.jsonl").open("a") as file:
        file.write('{"arm": "torn')
    assert measure(world.folder, arms, "--resume", **plan)[0].exit_code == 0
    cut, resumed = (json.loads(one.data)["messages"] for one in world.seen[6:8])
    assert (len(world.seen), resumed[:2], resumed[2]["content"]) == (120, cut, "Lima")
    outputs = [(world.folder / name).read_bytes() for name in ("report.json", "report.html")]
    measure(world.folder, arms, "--resume", **plan)
    assert (len(world.seen), [(world.folder / name).read_bytes() for name in ("report.json", "report.html")]) == (
        120,
        outputs,
    )
    result, report = measure(world.folder, arms, "--resume", **plan | {"seed": 1})
    assert (result.exit_code, report, "of another plan" in result.stderr) == (2, None, True)


def test_it_stops_at_its_cost(world):
    result, _ = measure(world.folder, arms_of(world), max_cost=0.002)
    assert (result.exit_code, len(world.seen), "max_cost of 0.002" in result.stderr) == (1, 3, True)


@pytest.mark.parametrize("fault", ["is down", "refuses the key"])
def test_an_arm_that_cannot_be_reached_stops_the_run_by_name(world, fault):
    arms = arms_of(world, new=lambda _: web.Response(status=401))
    arms["new"]["url"] = f"http://127.0.0.1:{free_port()}" if fault == "is down" else arms["new"]["url"]
    result, report = measure(world.folder, arms, seed=4)  # With this seed, the old arm goes first.
    kept = (world.folder / "report.outcomes.jsonl").read_text().splitlines()[1:]
    assert (result.exit_code, report["verdict"], "routing-harness: the arm new " in result.stderr) == (
        3,
        "inconclusive",
        True,
    )
    assert len(kept) == len([one for one in world.seen if one.backend == "old"]) == 1


def test_no_key_and_no_markup_reaches_an_output(world):
    def echo(request):
        key = request.headers["authorization"]
        return web.json_response(saying(key, model=f"<b>\x1b[31m{key}"), status=200 if len(world.seen) < 6 else 400)

    arms = arms_of(world, new=echo)
    arms["new"]["key_env"] = "MY_KEY"
    result, _ = measure(world.folder, arms, env={"MY_KEY": "sk-secret"}, sessions=sessions(6))
    assert "sk-secret" not in result.output + "".join(path.read_text() for path in world.folder.iterdir())
    assert "\x1b" not in result.output
    assert "&lt;b&gt;" in (world.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"sessions": sessions(1) * 2}, 'there is already a session "s0"'),
        ({"sessions": []}, "the plan has no sessions"),
        ({"sessions": sessions(1, answer={})}, "the answer checks nothing"),
        ({"sessions": sessions(1, answer={"matches": "("})}, "not a regular expression"),
        ({"sessions": sessions(1, answer={"calls": "stok"}), "tools": [TOOL]}, 'did you mean "stock"'),
        ({"accept": {"quality_loss": 10}}, "must be at most 1"),
        ({"prices": {}}, "cost_ratio needs prices"),
        ({"body": {"stream": False}}, "stream is set by the plan itself"),
        ({"sessions_file": "absent.jsonl"}, "no such file"),
    ],
)
def test_a_bad_plan_sends_nothing(world, fields, words):
    result, _ = measure(world.folder, arms_of(world), **fields)
    assert (result.exit_code, words in result.stderr, world.seen) == (2, True, []), result.stderr


def test_the_url_of_an_endpoint_is_no_base_url(world):
    arms = arms_of(world)
    arms["new"]["url"] += "/v1/chat/completions"
    result, _ = measure(world.folder, arms)
    assert (result.exit_code, "leave out /chat/completions" in result.stderr, world.seen) == (2, True, [])


def test_a_key_that_is_not_set_sends_nothing(world):
    arms = arms_of(world)
    arms["new"]["key_env"] = "NO_SUCH_KEY"
    result, _ = measure(world.folder, arms)
    assert (result.exit_code, "NO_SUCH_KEY is not set" in result.stderr, world.seen) == (2, True, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sessions_from_a_file(world, encoding):
    lines = [json.dumps(session) for session in sessions(2, says="The capital? \N{LLAMA}")]
    write(world.folder, "\r\n\r\n".join(lines).encode(encoding), "tasks.jsonl")
    assert measure(world.folder, arms_of(world), sessions=[], sessions_file="tasks.jsonl")[1]["sessions"] == 2
    write(world.folder, "\n".join([lines[0], lines[0], '{"id": "a", "id": "b"}', "{"]).encode(encoding), "tasks.jsonl")
    result, _ = measure(world.folder, arms_of(world), sessions=[], sessions_file="tasks.jsonl")
    assert [line.split(":")[1] for line in result.stderr.splitlines()] == ["2", "3", "4"]


def test_the_shipped_outcomes_give_the_shipped_report_and_the_manuals_figures(tmp_path):
    stored = ROOT / "reports/measure"
    shutil.copy(stored / "report.outcomes.jsonl", tmp_path)
    outputs = ["--report", tmp_path / "report.json", "--html", tmp_path / "report.html"]
    result = cli("measure", stored / "plan.yaml", "--resume", *outputs)
    assert [
        (tmp_path / name).read_bytes() == (stored / name).read_bytes() for name in ("report.json", "report.html")
    ] == [True] * 2
    (shown,) = [block for block in code_blocks("docs/measure.md", "text") if "against free" in block]
    assert [line for line in shown.splitlines() if line not in result.stdout.splitlines()] == []


def test_the_manuals_plan_is_valid(tmp_path):
    plan = code_blocks("docs/measure.md", "yaml")[0]
    assert cli("check", write(tmp_path, plan)).stdout.startswith("Valid: a plan with 2 arms")


def test_a_run_goes_on_with_an_arm_that_is_mended_and_with_more_sessions(world):
    arms = arms_of(world)
    wrong = arms | {"new": arms["new"] | {"url": f"http://127.0.0.1:{free_port()}"}}
    assert measure(world.folder, wrong, sessions=sessions(40), seed=4)[0].exit_code == 3
    assert measure(world.folder, arms, "--resume", sessions=sessions(40), seed=4)[1]["sessions"] == 40
    assert measure(world.folder, arms, "--resume", sessions=sessions(45), seed=4)[1]["sessions"] == 45
    assert len(world.seen) == 90
    for changed, words in (
        ({"arms": wrong, "sessions": sessions(45)}, 'the arm "new" has changed'),
        ({"arms": arms, "sessions": sessions(45, says="Well?")}, "the session "),
        ({"arms": arms, "sessions": sessions(45), "system": "Be brief."}, "system has changed"),
    ):
        result, _ = measure(world.folder, changed.pop("arms"), "--resume", seed=4, **changed)
        assert (result.exit_code, words in result.stderr) == (2, True), result.stderr


def test_an_arm_that_solves_nothing_shows_an_answer(world):
    assert (
        'new solved no turn. In the first, it said "Quito"'
        in measure(world.folder, arms_of(world, new=saying("Quito")))[0].stdout
    )
