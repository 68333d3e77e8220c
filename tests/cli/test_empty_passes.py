"""The ways in which a gate could be green, or mislead, without having tested the router."""

import re
import subprocess
import sys

import pytest

from tests.report.hostile import FAILING
from tests.support import HEADER, TOOL_LOOP, cli, run, write

FOLLOWER = """\
from harness.targets import Capabilities, TurnAnswer

class Follower:
    capabilities = Capabilities(evidence="a follower", honours=("messages", "openai-chat"))
    def reset(self, setup): pass
    def close(self): pass
    def handle(self, turn):
        return TurnAnswer(model=turn.proposal, explanation=repr((turn.request and turn.request.headers, turn.identity)))
"""
FIRST_TURN = """\
  - id: {0}
    steps:
      - id: ask
        append_messages: [{{role: user, text: Hi.}}]
        scores: {1}
        expected: {{model: small, category: baseline}}
"""


@pytest.fixture
def follower(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, FOLLOWER, "follower.py").parent)
    return "--target", "python:follower:Follower"


def test_the_verdict_counts_what_is_unsupported_and_strict_fails_on_it(tmp_path, follower):
    clear, close = (
        FIRST_TURN.format("clear", "{small: 1, large: 0}"),
        FIRST_TURN.format("close", "{small: 0.7, large: 0.4}"),
    )
    corpus = write(tmp_path, f"{HEADER}scenarios:\n{clear}{close}")
    lenient = run(corpus, tmp_path, *follower)[0]
    assert lenient.exit_code == 0
    assert "unsupported" in lenient.stdout.splitlines()[0]
    assert run(corpus, tmp_path, *follower, "--strict")[0].exit_code == 1
    assert run(corpus, tmp_path, *follower, "--strict", "--only", "clear")[0].exit_code == 0


def test_the_hint_explains_the_target_that_failed(tmp_path, follower):
    failed = cli("run", "--portable", "--only", "plain-tool-loop-holds", *follower)
    hint = next(line for line in failed.stderr.splitlines() if "see: " in line).split()[2:]
    assert "tool_loop_stays" in cli(*hint).stdout


@pytest.mark.long
def test_an_audit_counts_only_what_the_target_s_gate_grades(follower):
    verdicts = (cli("audit", "--portable", *options).stdout.splitlines()[-1] for options in ((), follower))
    ours, theirs = (int(re.search(r"catches (\d+) of", verdict)[1]) for verdict in verdicts)
    assert 0 < theirs < ours


def test_a_target_gets_a_step_s_headers_and_a_known_client_s_ids(tmp_path, follower):
    scenario = """\
scenarios:
  - id: headers
    known_clients: true
    steps:
      - id: ask
        request: {api: openai-chat, headers: {x-tenant: acme, x-claude-code-session-id: s9}, body: {messages: []}}
        expected: {model: small, category: baseline}
"""
    (row,) = run(write(tmp_path, HEADER + scenario), tmp_path, *follower)[1]["rows"]
    assert "'x-tenant': 'acme'" in row["explanation"]
    assert "session='s9'" in row["explanation"]


@pytest.mark.parametrize("during", ["choose", "run_twice"])
def test_an_interrupted_run_leaves_no_report_that_passes(tmp_path, monkeypatch, during):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    corpus = write(tmp_path, TOOL_LOOP)
    assert run(corpus, tmp_path)[1]["passed"]
    monkeypatch.setattr(sys.modules["harness.cli.run"], during, interrupt)
    result, report = run(corpus, tmp_path)
    assert (result.exit_code, report) == (130, None)


def test_output_to_stdout_is_appended_to_a_log(tmp_path):
    log = write(tmp_path, "earlier\n", "log")
    with log.open("a") as output:
        command = [sys.executable, "-m", "harness", "run", write(tmp_path, TOOL_LOOP), "--markdown", "/dev/stdout"]
        subprocess.run(command, cwd=tmp_path, stdout=output, check=True)
    assert log.read_text().startswith("earlier\n#")


def test_a_failure_is_not_buried_under_what_was_not_measured(tmp_path):
    verbose, brief = (run(write(tmp_path, FAILING), tmp_path, *options)[0].stdout for options in (["-v"], []))
    for noise in ("not measured", "gate-cold-start"):
        assert noise in verbose
        assert noise not in brief


def test_github_is_told_of_an_invalid_corpus_and_of_failures_past_ten(tmp_path):
    def errors(text):
        output = cli("run", write(tmp_path, text), "--report", tmp_path / "r", env={"GITHUB_ACTIONS": "true"}).stdout
        return [line for line in output.splitlines() if line.startswith("::error")]

    assert "line=3" in "".join(errors(TOOL_LOOP.replace("models:", "modles:")))
    many = errors(
        HEADER + "scenarios:\n" + "".join(FIRST_TURN.format(f"s{n}", "{small: 0, large: 1}") for n in range(12))
    )
    assert (len(many), "3 more failures" in many[-1]) == (10, True)
