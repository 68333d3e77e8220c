"""A gateway that cannot be gated gets a clear end, and nothing is left running."""

import signal
import socket
import subprocess
import sys
import time

import pytest

from tests.gateways.helpers import LOOP, gate, gateway_file, is_open, ports_of
from tests.support import heed_signals


@pytest.mark.long
@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("Hangs", "no whole answer within 8 s"),
        ("Floods", "an answer of more than 8 MiB"),
        ("Dies", "stderr: last words with [key]"),
        ("Missing", "exited with status 1"),
    ],
)
def test_it_exits_3_and_frees_every_port(tmp_path, kind, said):
    path = gateway_file(tmp_path, kind)
    result, report = gate(path, "--timeout", "8", env={"ROUTING_HARNESS_KEY": "sk-secret"})
    assert (result.exit_code, report["passed"]) == (3, False)
    assert said in result.stderr
    assert not any(map(is_open, ports_of(path)))


@pytest.mark.parametrize(("start", "said"), [("", "nothing listens at"), ("start: [no-such]", "cannot run no-such")])
def test_a_gateway_that_is_not_there(tmp_path, start, said):
    path = gateway_file(tmp_path)
    path.write_text(path.read_text().split("start:")[0] + start)
    result, _ = gate(path)
    assert result.exit_code == 3
    assert said in result.stderr


@pytest.mark.parametrize(("whose", "said"), [(0, "is in use"), (2, "the backend west cannot listen")])
def test_a_port_in_use(tmp_path, whose, said):
    path = gateway_file(tmp_path)
    with socket.create_server(("127.0.0.1", ports_of(path)[whose])):
        result, _ = gate(path)
    assert result.exit_code == 3
    assert said in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")
def test_a_gateway_that_makes_itself_a_daemon_is_stopped_too(tmp_path):
    path = gateway_file(tmp_path, "Daemonizes")
    assert gate(path)[0].exit_code == 0
    assert not any(map(is_open, ports_of(path)))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_an_interrupted_run_leaves_nothing(tmp_path, how):
    path = gateway_file(tmp_path, "Hangs")
    command = [sys.executable, "-m", "harness", "run", "--target", f"gateway:{path}", "--only", LOOP]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=heed_signals,
    ) as process:
        while not (tmp_path / "hanging").exists():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == (-how if how == signal.SIGKILL else 128 + how)
    for _ in range(600 if how == signal.SIGKILL else 0):
        time.sleep(0.05 * any(map(is_open, ports_of(path))))
    assert not any(map(is_open, ports_of(path)))


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("model:", "modle:", 4, "did you mean"),
        ("model: agent", "model: agent\nmodel: other", 5, "duplicate"),
        ("model: agent", "model: {gemini: agent}", 4, "there is no model for openai-chat"),
        ("url: http://", "url: http://me:secret@", 3, "without a password"),
        ("\nmodel:", "/v1\nmodel:", 3, "must not end in the API's version"),
        ("{agent}", "{agnet}", 9, "unknown placeholder"),
        ("model: agent", "model: agent\nside_model: [small]", 5, "side_model"),
    ],
)
def test_a_flaw_in_the_file_gets_its_position(tmp_path, old, new, line, said):
    path = gateway_file(tmp_path)
    path.write_text(path.read_text().replace(old, new, 1))
    result, report = gate(path)
    assert (result.exit_code, report) == (2, None)
    assert [text for text in result.stderr.splitlines() if text.startswith(f"{path}:{line}:") and said in text]
