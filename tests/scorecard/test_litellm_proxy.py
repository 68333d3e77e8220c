"""LiteLLM's proxy server gives its rows of the manual's scorecard, and reaches nothing but its backends."""

import secrets
import socket
import time

import pytest

from harness.support.addresses import address_of
from harness.targets.gateway.file import KEY_VARIABLE, read_gateway
from harness.targets.gateway.process import started
from tests.gateways.helpers import failures
from tests.scorecard.card import ROOT, check_row, copy, files_of, gate
from tests.scorecard.streamed import streamed_corpus
from tests.support import write

EXAMPLES = ROOT / "docs/examples/litellm-proxy"
PATIENCE_SECONDS = 180
OF_ROUTING = ("Tool loops", "Sub-agents", "Stored state", "Outages")
"""The columns that the callback decides. What fails in the others is LiteLLM's own."""

REACHES_OUT = """
import contextlib, socket
from harness.litellm import Protection

with contextlib.suppress(OSError):
    socket.create_connection(("127.0.0.1", {port})).close()
callback = Protection()
"""


@pytest.fixture(autouse=True)
def _master_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, f"sk-{secrets.token_hex(16)}")
    monkeypatch.delenv("REDIS_URL", raising=False)


def gate_litellm(name, folder, *options):
    return gate(name, folder, "--timeout", str(PATIENCE_SECONDS), *options, examples=EXAMPLES, is_steady=False)


def test_every_worker_is_sealed(tmp_path):
    copy(EXAMPLES, tmp_path)
    gateway, log = read_gateway(tmp_path / "litellm-callback-without-ids.yaml"), tmp_path / "refused.log"
    with socket.create_server(("127.0.0.1", 0)) as outside:
        port = outside.getsockname()[1]
        write(tmp_path / "config", REACHES_OUT.format(port=port), "protection.py")
        log.touch()
        with started(gateway.start, tmp_path, address_of(gateway.url), PATIENCE_SECONDS):
            deadline = time.monotonic() + PATIENCE_SECONDS
            while len(log.read_text().split()) < 2 and time.monotonic() < deadline:
                time.sleep(0.1)
        assert log.read_text().split() == [f"127.0.0.1:{port}"] * 2
        outside.setblocking(False)
        with pytest.raises(BlockingIOError):
            outside.accept()


@pytest.mark.parametrize("name", ["litellm-affinity", "litellm-callback-claude-code"])
def test_one_worker(tmp_path, name):
    check_row(name, gate_litellm(name, tmp_path, "--only", "*@anthropic-messages"))


@pytest.mark.parametrize("name", ["litellm-callback-codex", "litellm-callback-without-ids"])
def test_two_workers_on_redis_with_every_request_streamed(tmp_path, name, own_redis, monkeypatch):
    monkeypatch.setenv("REDIS_URL", own_redis.patient_url)
    files = [path for column in OF_ROUTING for path in files_of(column)]
    report = gate_litellm(name, tmp_path, streamed_corpus(files, EXAMPLES / f"{name}.yaml", tmp_path / "streamed"))
    assert (report["passed"], report.get("inconclusive")) == (True, None), failures(report)
    assert own_redis.client().dbsize() > len(report["rows"])
