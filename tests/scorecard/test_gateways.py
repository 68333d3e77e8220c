"""Real gateways and the example give the scorecard in the manual, and reach nothing but their backends."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness.report.causes import split_cause
from tests.gateways.helpers import causes
from tests.scorecard.card import EXAMPLES, check_row, gate

LLM_GATEWAYS = EXAMPLES.with_name("llm-gateways")
FILES = [path for folder in (LLM_GATEWAYS, EXAMPLES) for path in sorted(folder.glob("*.yaml"))]

CHAT = "openai-chat"
BOUNDS = ["changes-schema $ref", "changes-schema minimum"]
SLICE = {
    "portkey-balance": {f"a-chat-arrives@{CHAT}": [], f"tool-loop@{CHAT}": ["moves-tool-loop"]},
    "portkey-fallback": {f"an-overloaded-backend-is-left@{CHAT}": []},
    "portkey-chat-to-messages": {
        "a-chat-arrives": [],
        "a-side-call-arrives": ["sends-invalid-request anthropic-max-tokens"],
    },
    "portkey-chat-to-gemini": {
        "a-chat-arrives": [],
        "text-beside-a-call-arrives": ["changes-stop-reason", "drops-text assistant"],
    },
    "ccr-messages-to-chat": {"a-side-call-arrives": [], "thinking-arrives": ["loses-reasoning"]},
    "ccr-messages-to-gemini": {
        "a-side-call-arrives": [],
        "streamed-thinking-arrives": ["loses-reasoning", "changes-stop-reason"],
    },
    "sglang-router": {"replicas-keep-the-prompt-cache": []},
    "vllm-router": {
        "a-chat-arrives": [],
        "a-strict-tool-arrives": ["drops-tool strict"],
        # This opens its circuit breaker, and must get a verdict all the same.
        "an-overloaded-backend-is-left": ["never-fails-over overloaded"],
    },
    "mlflow-chat-to-messages": {
        "a-side-call-arrives": [],
        "fields-chat-thinking": ["loses-reasoning", "shows-reasoning-as-text"],
        "instructions-arrive": ["drops-instructions developer"],
        "a-full-schema-arrives": BOUNDS,
        "empty-arguments-and-results-arrive": ["rejects-valid-request 500", "blanks-empty-arguments"],
    },
    "mlflow-chat-to-gemini": {
        "a-side-call-arrives": [],
        "instructions-arrive": ["drops-instructions developer"],
        "a-full-schema-arrives": BOUNDS,
    },
}
"""A few scenarios of each row, with the causes that each must show. Only their subjects may be more."""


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
    report = gate(path.stem, tmp_path, examples=path.parent, edit=watched, is_steady=False)
    check_row(path.stem, report)
    assert report["passed"] == path.stem.startswith("protected")


@pytest.mark.parametrize("name", SLICE)
def test_a_slice_of_the_row(tmp_path, name, watched):
    options = [word for glob in SLICE[name] for word in ("--only", glob)]
    report = gate(name, tmp_path, *options, examples=LLM_GATEWAYS, edit=watched)
    for scenario, wanted in SLICE[name].items():
        rows = [row for row in report["rows"] if scenario in (row["scenario"], row["scenario"].partition("@")[0])]
        found = causes({"rows": rows})
        assert rows, scenario
        assert set(wanted) <= set(found), scenario
        assert {split_cause(one)[0] for one in found} == {split_cause(one)[0] for one in wanted}, scenario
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
