"""The second replay, in a new interpreter. Set order is fixed within a process, so only another can expose it."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Self

import msgspec

from harness._interpreter import import_path
from harness.targets import TargetError

if TYPE_CHECKING:
    from harness.corpus.model import Scenario

_STDERR_TAIL = 2000


class SecondReplay:
    """Entering starts the interpreter, so that its imports can overlap the loading of the corpus."""

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # Files and not pipes: neither process ever waits for the other to read.
            self._answers = stack.enter_context(tempfile.TemporaryFile())
            self._errors = stack.enter_context(tempfile.TemporaryFile())
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "harness.replay.second_main"],
                stdin=subprocess.PIPE,
                stdout=self._answers,
                stderr=self._errors,
                env=os.environ | {"PYTHONHASHSEED": other_hash_seed(), "PYTHONPATH": import_path()},
            )
            stack.callback(self._stop)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self, scenarios: "Iterable[Scenario]") -> None:
        assert self._process.stdin
        # If it died, `answers` says why.
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(msgspec.msgpack.encode(list(scenarios)))

    def answers(self) -> Iterator[bytes]:
        """Waits for the replay, then gives each answer as one line of JSON."""
        if status := self._process.wait():
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _STDERR_TAIL))
            said = self._errors.read().decode(errors="replace").strip().splitlines()
            raise TargetError(f"the second replay ended with status {status}" + (f": {said[-1]}" if said else ""))
        self._answers.seek(0)
        return (line.rstrip(b"\n") for line in self._answers)

    def _stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._process.stdin.close()


def other_hash_seed() -> str:
    """Fixed, so that a difference can be reproduced."""
    seed = os.environ.get("PYTHONHASHSEED", "")
    return "2" if seed.strip().lstrip("+0") == "1" else "1"
