"""Real gateways and the example give the scorecard in the manual, and reach nothing but their backends."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.gateways.helpers import failures
from tests.scorecard.card import EXAMPLES, gate, measured, stated

LLM_GATEWAYS = EXAMPLES.with_name("llm-gateways")
FILES = [path for folder in (LLM_GATEWAYS, EXAMPLES) for path in sorted(folder.glob("*.yaml"))]

SLICE = {
    "portkey-balance": {"a-chat-arrives@openai-chat": "", "tool-loop@openai-chat": "tool_loop_stays"},
    "portkey-fallback": {"an-overloaded-backend-is-left@openai-chat": ""},
    "portkey-chat-to-messages": {"streamed-thinking-arrives@*": "", "a-side-call-arrives@*": "accepted"},
    "portkey-chat-to-gemini": {"a-chat-arrives@*": "", "text-beside-a-call-arrives@*": "history_intact"},
    "ccr-messages-to-chat": {"a-side-call-arrives@*": "", "thinking-arrives@*": "accepted"},
    "ccr-messages-to-gemini": {"a-side-call-arrives@*": "", "streamed-thinking-arrives@*": "accepted"},
    "sglang-router": {"replicas-keep-the-prompt-cache@*": ""},
    "vllm-router": {"a-chat-arrives@*": "", "replicas-keep-the-prompt-cache@*": ""},
    "mlflow-chat-to-messages": {"a-chat-arrives@*": ""},
    "mlflow-chat-to-gemini": {"a-chat-arrives@*": ""},
}
"""A few scenarios of each row, with the invariant that each breaks."""


@pytest.fixture
def watched():
    """An edit that points the proxy variables at a server which must hear nothing."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        yield lambda text: re.sub(r"(proxy=http://127.0.0.1:)\d+", rf"\g<1>{proxy.getsockname()[1]}", text)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_row_is_what_is_measured(tmp_path, path, watched):
    report = gate(path.stem, tmp_path, examples=path.parent, edit=watched)
    assert measured(report) == stated(path.stem)
    assert report["passed"] == path.stem.startswith("protected")


@pytest.mark.parametrize("name", SLICE)
def test_a_slice_of_the_row(tmp_path, name, watched):
    options = [word for glob in SLICE[name] for word in ("--only", glob)]
    report = gate(name, tmp_path, *options, examples=LLM_GATEWAYS, edit=watched)
    found = {step.partition("@")[0]: text.split()[1] for step, text in failures(report).items()}
    assert found == {glob.partition("@")[0]: invariant for glob, invariant in SLICE[name].items() if invariant}
    assert (report["scenarios"], report.get("unreached")) == (len(SLICE[name]), None)


def test_the_seal_of_node_refuses_another_host_and_notes_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        script = f"require('net').connect({port}, 'localhost').on('error', (error) => console.log(error.message))"
        command = ["node", "-r", LLM_GATEWAYS / "loopback.cjs", "-e", script]
        said = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60)
    assert (said, (tmp_path / "refused.log").read_text()) == ("localhost is not 127.0.0.1\n", "localhost\n")


def test_the_seal_of_a_command_passes_nothing_on_and_removes_the_home():
    proxy = "http://127.0.0.1:9103"
    script = "import json, os; print(json.dumps(dict(os.environ)))"
    command = [sys.executable, LLM_GATEWAYS / "sealed.py", f"--proxy={proxy}", sys.executable, "-c", script]
    seen = json.loads(subprocess.check_output(command, env=os.environ | {"OPENAI_API_KEY": "made-up"}, timeout=60))
    assert "OPENAI_API_KEY" not in seen
    assert {seen[name] for name in ("http_proxy", "HTTPS_PROXY", "all_proxy", "HF_ENDPOINT")} == {proxy}
    assert not Path(seen["HOME"]).exists()


def test_a_backend_that_nginx_has_benched_is_waited_for(tmp_path):
    def benching(text):
        return text.replace("max_fails=0;", "fail_timeout=2;")

    options = ["--only", "outage-in-a-loop@gemini", "--only", "tool-loop@gemini"]
    rows = gate("nginx-sticky-failover", tmp_path, *options, edit=benching)["rows"]
    assert [row["step"] for row in rows if row["failures"]] == ["outage"]
