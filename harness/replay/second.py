"""The second replay, in a new interpreter. Set order is fixed within a process, so only another can expose it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from harness.corpus.model import Scenario
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.targets import PolicyTarget, TargetError
from harness.targets.process import import_path
from harness.targets.serve import claim_stdout


@contextmanager
def second_replay(scenarios: Iterable[Scenario]) -> Iterator[Iterator[bytes]]:
    """Starts the replay. The iterator waits for its end, and then yields each answer as one line of JSON."""

    def answers() -> Iterator[bytes]:
        if status := process.wait():
            errors.seek(0)
            said = "".join(f": {line}" for line in errors.read().decode(errors="replace").strip().splitlines()[-1:])
            raise TargetError(f"the second replay ended with status {status}{said}")
        output.seek(0)
        yield from (line.rstrip(b"\n") for line in output)

    # With files in place of pipes, neither process ever waits for the other to read.
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        source.write(msgspec.msgpack.encode(list(scenarios)))
        source.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        environment = os.environ | {"PYTHONHASHSEED": other_hash_seed(), "PYTHONPATH": import_path()}
        with subprocess.Popen(command, stdin=source, stdout=output, stderr=errors, env=environment) as process:
            try:
                yield answers()
            finally:
                process.kill()


def other_hash_seed() -> str:
    """A seed other than this process's. It is fixed, so that a difference can be reproduced."""
    seed = os.environ.get("PYTHONHASHSEED", "")
    return "2" if seed.strip().lstrip("+0") == "1" else "1"


if __name__ == "__main__":
    with claim_stdout() as stdout:
        for encoded in msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[msgspec.Raw]):
            scenario = msgspec.msgpack.decode(encoded, type=Scenario)
            target = PolicyTarget()
            steps = iter(()) if unmet_needs(scenario, target.capabilities, is_ours=True) else replay(scenario, target)
            stdout.writelines(step.line() + b"\n" for step in steps)
