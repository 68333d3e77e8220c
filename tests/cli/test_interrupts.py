"""Python drops an exception that a finalizer raises, but a signal that arrives in one still stops the command."""

import signal
import subprocess
import sys

import pytest

from tests.support import heed_signals

PROGRAM = """
import signal, sys
from harness.cli.exits import Program

class Garbage:
    def __del__(self):
        {finalizer}

program = Program()

@program.command()
def work():
    [Garbage(), Garbage()]
    print("went on")

program(["work"])
"""


def run_with(finalizer):
    command = [sys.executable, "-c", PROGRAM.format(finalizer=finalizer)]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=heed_signals, check=False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_a_signal_in_a_finalizer_stops_the_command(number):
    result = run_with(f"signal.raise_signal({number.value})")
    assert (result.returncode, result.stdout, result.stderr) == (128 + number, "", "routing-harness: interrupted\n")


def test_any_other_error_in_a_finalizer_is_only_shown():
    result = run_with("raise ValueError('broken')")
    assert (result.returncode, result.stdout) == (0, "went on\n")
    assert "ValueError: broken" in result.stderr
