import json
import signal
import subprocess
import sys

import pytest

from tests.support import TOOL_LOOP, cli, heed_signals, run, write
from tests.targets.helpers import ENVIRONMENT, all_gone, eventually, unruly, validator, variant

REPORT = validator("report")
AT_THE_STEP = "the target failed at loop/result: "


def assert_stopped(report, stderr, message):
    assert message in report["error"]
    assert f"routing-harness: {report['error'][:25]}" in stderr
    assert "Traceback" not in stderr
    assert "\x1b" not in stderr
    assert len(stderr) < 4000
    assert not report["passed"]
    REPORT.validate(report)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", AT_THE_STEP + "it exited with status 7"),
        ("crash-in-second", f"in the second replay, {AT_THE_STEP}it exited with status 7"),
        ("crash-on-reset", "the target failed at loop: it exited with status 7"),
        ("crash-at-end", "after its last step: it exited with status 7"),
        ("killed", AT_THE_STEP + "it was ended by signal 9"),
        ("orphan", AT_THE_STEP + "it exited with status 7"),
        ("leave", AT_THE_STEP + "it exited with status 0"),
        ("flood-line", AT_THE_STEP + "it wrote a line of more than 32 MiB"),
        ("flood-lines", AT_THE_STEP + 'it wrote "x", which is not routing-harness-target.v1'),
        ("garbage", AT_THE_STEP + r'it wrote "\u001b[2J'),
        ("deep", AT_THE_STEP + "it wrote"),
        ("repeat", AT_THE_STEP + "its reply is answer 2, and not answer 3"),
        ("extra-at-end", 'after its last step: it wrote "bye", which nothing asked for'),
        ("wrong-type", AT_THE_STEP + "its reply is ready 3, and not answer 3"),
        ("wrong-kind", AT_THE_STEP + "it answered a turn event as if it were a settle"),
        ("wrong-value", "Expected `str`, got `int` - at `$.answer.model`"),
        ("error", AT_THE_STEP + "no backend"),
        ("version", "'routing-harness-target.v2' - at `$.protocol`"),
        ("misspelt", 'failed to start: it honours "mesages", which is unknown; did you mean "messages"?'),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_a_broken_target_stops_the_run(corpus, tmp_path, fault, message):
    result, report = run(corpus, tmp_path, "--target", unruly(fault))
    assert result.exit_code == 3
    assert_stopped(report, result.stderr, message)
    assert result.stderr.endswith("  stderr: last words\n")
    assert eventually(lambda: all_gone(tmp_path))


@pytest.mark.parametrize(
    ("fault", "place"),
    [
        ("hang-on-start", "to start"),
        ("hang-with-child", "at loop/result"),
        ("flood-stderr", "at loop/result"),
        ("deaf", "at loop/start"),
    ],
)
def test_a_silent_target_is_timed_out(corpus, tmp_path, fault, place):
    write(tmp_path, TOOL_LOOP.replace("Rename the module.", "More than a pipe holds. " * 10_000))
    result, report = run(corpus, tmp_path, "--target", unruly(fault), "--timeout", 0.7)
    assert result.exit_code == 3
    assert_stopped(report, result.stderr, f"the target failed {place}: no answer within 0.7 s")
    assert "  stderr: last words\n" in result.stderr
    assert eventually(lambda: all_gone(tmp_path))


@pytest.mark.parametrize("name", ["./nowhere", "./\udcff", "./corpus.yaml"], ids=["missing", "not-utf-8", "data"])
def test_a_command_that_cannot_run(corpus, tmp_path, name):
    result, report = run(corpus, tmp_path, "--target", f"exec:{name}")
    assert result.exit_code == 3
    assert_stopped(report, result.stderr, "the target failed to start: cannot run ./")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupted_run_ends_its_target_and_does_not_pass(corpus, tmp_path, number):
    with subprocess.Popen(
        [sys.executable, "-m", "harness", "run", corpus, "--report", "r.json", "--target", unruly("hang-with-child")],
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_signals,
    ) as harness:
        assert eventually((tmp_path / "hanging").exists)
        harness.send_signal(number)
        _, stderr = harness.communicate()
    assert harness.returncode == 128 + number
    assert_stopped(json.loads((tmp_path / "r.json").read_bytes()), stderr, "interrupted at loop/result")
    assert stderr.endswith("  stderr: last words\n")
    assert eventually(lambda: all_gone(tmp_path))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "to start: ZeroDivisionError: division by zero (variant.py:"),
        ("import nowhere", "cannot import variant:Variant: No module named 'nowhere'"),
        ("def __new__(cls): pass", "did not return a Target: it lacks capabilities, reset, handle, close"),
        ("capabilities = {}", "its capabilities are a dict, and not a Capabilities"),
        ("def reset(self, setup): raise KeyError('k')", "at loop: KeyError: 'k' (variant.py:"),
        ("def handle(self, turn): return 'small'", "at loop/start: handle returned a str, and not a TurnAnswer"),
        (
            "def handle(self, turn): return TurnAnswer(model=None)",
            "a wrong value: Expected `str`, got `null` - at `$.m",
        ),
        ("def handle(self, turn): input()", "at loop/start: EOFError"),
        ("def close(self): raise OSError('busy')", "after its last step: it exited with status 3"),
    ],
    ids=["import", "dependency", "factory", "capabilities", "reset", "answer", "field", "stdin", "close"],
)
def test_a_python_target_s_mistake_is_named(corpus, tmp_path, source, message):
    result, report = run(corpus, tmp_path, "--target", variant(tmp_path, source), "--timeout", 10)
    assert result.exit_code == 3
    assert_stopped(report, result.stderr, message)


def test_a_file_s_name_in_place_of_a_module_s_is_pointed_out(corpus, tmp_path):
    result, _ = run(corpus, tmp_path, "--target", "python:router.py:Router")
    assert result.exit_code == 3
    assert "name the module, without .py" in result.stderr


def test_what_a_python_target_printed_survives_its_crash(corpus, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    target = variant(tmp_path, "def handle(self, turn): print('routing'); os._exit(9)")
    result, _ = run(corpus, tmp_path, "--target", target)
    assert result.stderr.endswith("at loop/start: it exited with status 9\n  stderr: routing\n")


def test_explore_stops_too(corpus, tmp_path):
    result = cli("explore", "--depth", 2, "--target", unruly("crash"))
    assert result.exit_code == 3
    assert result.stderr.endswith("it exited with status 7\n  stderr: last words\n")


def test_arguments_meet_no_shell(corpus, tmp_path):
    result, report = run(corpus, tmp_path, "--target", unruly("none") + " $HOME * 'a b' ; >out `id`")
    assert result.exit_code == 0
    assert json.loads(report["evidence"]) == ["$HOME", "*", "a b", ";", ">out", "`id`"]
    assert eventually(lambda: all_gone(tmp_path))


@pytest.mark.parametrize(
    "option",
    ["--target=exec:", "--target=exec:'a", "--target=python:a", "--target=node", "--timeout=0", "--timeout=nan"],
)
def test_a_bad_option_is_a_usage_error(corpus, tmp_path, option):
    result, report = run(corpus, tmp_path, option)
    assert (result.exit_code, report) == (2, None)
    assert f"Invalid value for '{option.partition('=')[0]}'" in result.stderr
