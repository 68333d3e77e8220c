"""What a run through a gateway writes, and how it works with the other commands."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.gateways.helpers import LOOP, failures, gate, gateway_file
from tests.support import TOOL_LOOP, cli, write

pytestmark = pytest.mark.long

SIGNED = "parallel-calls-with-reasoning@anthropic-messages"


@pytest.fixture(scope="module")
def balancer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("balancer")
    path = gateway_file(folder, "Random")
    outputs = [word for name in ("junit", "markdown", "html") for word in (f"--{name}", folder / name)]
    result, report = gate(path, *outputs, only=[LOOP, SIGNED])
    return path, result, report, path.with_name("report.json").read_bytes()


def test_two_runs_against_a_random_balancer_give_the_same_bytes(balancer, tmp_path):
    gate(gateway_file(tmp_path, "Random"), only=[LOOP, SIGNED])
    assert (tmp_path / "report.json").read_bytes() == balancer[3]
    assert b"east" not in balancer[3]
    assert cli("diff", balancer[0].with_name("report.json"), tmp_path / "report.json").exit_code == 0


def test_a_failure_tells_its_story_in_every_output(balancer):
    path, result, report, _ = balancer
    assert list(failures(report)) == [f"{LOOP}/result", f"{SIGNED}/results"]
    for told in (result.stderr, path.with_name("html").read_text(), path.with_name("markdown").read_text()):
        assert "gateway.yaml, from anthropic-messages to anthropic-messages" in told
        for words in ("2 scenarios", SIGNED, "returns 1 tool result", "a tool loop moves from", "Pin by session"):
            assert words in told
    assert len(ElementTree.parse(path.with_name("junit")).findall(".//failure")) == 2
    assert f"{LOOP}/result" in path.with_name("markdown").read_text()
    first, second = json.loads(path.with_name("report.evidence.json").read_text())["failures"][1]["requests"]
    assert first["visits"][0]["backend"] == second["issuer"] != second["visits"][0]["backend"]


def test_a_story_that_ends_in_an_answer_says_what_was_lost(tmp_path):
    only = ["backend-that-drops-foreign-state@openai-responses"]
    result, _ = gate(gateway_file(tmp_path, "Random"), "--html", tmp_path / "html", only=only)
    for told in (result.stderr, (tmp_path / "html").read_text()):
        assert "What is wrong: " in told
        assert "lacks the user" in told


def test_the_hint_explains_the_gateway_and_not_our_policy(balancer):
    result = cli("explain", "--target", f"gateway:{balancer[0]}", "--live", f"{LOOP}/result")
    assert f"explain --target gateway:{balancer[0]} --live " in balancer[1].stderr
    assert "moves-tool-loop" in result.stdout


@pytest.mark.parametrize(("model", "status"), [("{openai-chat: gpt, anthropic-messages: claude}", 0), ("gpt", 1)])
def test_each_api_can_ask_for_a_model_of_its_own(tmp_path, model, status):
    path = gateway_file(tmp_path, "ModelByApi")
    text = path.read_text().replace("model: agent", f"model: {model}")
    path.write_text(text.replace(" openai-responses,", "").replace(", gemini]", "]"))
    assert gate(path, "--timeout", 8, only=["tool-loop@*"])[0].exit_code == status


@pytest.mark.parametrize("line", [f"{LOOP}/result", "cause: moves-tool-loop"])
def test_known_failures_are_accepted(tmp_path, line):
    known = write(tmp_path, line, "known.txt")
    assert gate(gateway_file(tmp_path, "Random"), "--known-failures", known)[0].exit_code == 0


def test_the_pytest_plugin_takes_a_gateway(tmp_path):
    corpus = Path(__file__).parents[2] / "corpus/live/loops.yaml"
    live = write(
        tmp_path, corpus.read_text().split("    clients:")[0] + "    steps: [{id: a, reply: {calls: 1}}, {id: b}]"
    )
    options = [
        "--routing-corpus",
        live,
        "--routing-target",
        f"gateway:{gateway_file(tmp_path, 'Random')}",
        "-k",
        "gemini",
    ]
    done = subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "cause: moves-tool-loop" in done.stdout
    assert "1 failed" in done.stdout


def test_a_scripted_corpus_is_unsupported_and_so_fails(tmp_path):
    result, report = gate(gateway_file(tmp_path), write(tmp_path, TOOL_LOOP), only=())
    assert result.exit_code == 1
    assert report["unsupported"][0]["needs"] == ["a proposal (a gateway plays only live scenarios)"]


def test_what_a_gateway_says_stays_text_and_never_shows_the_key(tmp_path):
    path = gateway_file(tmp_path, "SaysHostileThings")
    result, _ = gate(path, "--html", tmp_path / "page", env={"ROUTING_HARNESS_KEY": "sk-secret", "GITHUB_ACTIONS": "1"})
    page = (tmp_path / "page").read_text()
    assert "::error::y [key]" in result.stderr
    assert "\x1b" not in result.output
    assert "\n::error::y" not in result.output
    assert "&lt;script&gt;x" in page
    assert "<script>" not in page
    assert "sk-secret" not in result.output + "".join(file.read_text() for file in tmp_path.iterdir())
