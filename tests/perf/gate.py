"""The whole `run`, against a process that only parses the same file."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.perf.figures import Figure
from tests.perf.generated import write_corpus

ROUNDS = 11

_REPORT_USE = """
import atexit, resource, sys, time
scale = 2**20 if sys.platform == "darwin" else 2**10
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / scale
atexit.register(lambda: print(time.process_time(), peak(), file=sys.stderr))
"""
_ENCODE = """
import msgspec, pathlib; from harness.corpus.load import load_corpus
open(sys.argv[2], "wb").write(msgspec.msgpack.encode(list(load_corpus(pathlib.Path(sys.argv[1])).scenarios())))
"""
# On its own, since a child's peak as the system reports it starts from its parent's size.
_SECOND = "import runpy; sys.stdin = open(sys.argv[1]); runpy.run_module('harness.replay.second', run_name='__main__')"
_PARSE = "import yaml; yaml.load(open(sys.argv[1], 'rb'), yaml.CSafeLoader)"
_COMMAND = "from harness.cli import main; main()"


class _Use(NamedTuple):
    """Of one process, without its children."""

    cpu_seconds: float
    peak_mib: float


def _process(code, *arguments):
    done = subprocess.run([sys.executable, "-c", _REPORT_USE + code, *arguments], capture_output=True, check=True)
    return _Use(*map(float, done.stderr.splitlines()[-1].split()))


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, small = write_corpus(folder / "large.yaml", 1000), write_corpus(folder / "small.yaml", 100)
        report = ("--report", folder / "report.json")
        _process(_ENCODE, large, folder / "encoded")
        jobs = [
            (_PARSE, large),
            (_COMMAND, "run", large, *report),
            (_SECOND, folder / "encoded"),
            (_COMMAND, "run", small, *report),
            (_COMMAND, "run", *report),
            (_COMMAND, "run", write_corpus(folder / "long.yaml", 1, 5000), *report),
            (_COMMAND, "run", write_corpus(folder / "short.yaml", 1, 500), *report),
        ]
        rounds = [[_process(*job) for job in jobs] for _ in range(ROUNDS)]
        yield Figure("10,000-step corpus: size", large.stat().st_size / 1e6, "MB")
    # The best of each: a neighbour on the machine can only make a round slower.
    parse, run, second, tenth, shipped, long, short = (min(job) for job in zip(*rounds, strict=True))
    for name, use in (("yaml.load alone", parse), ("run, first process", run), ("run, second replay", second)):
        yield Figure(f"{name}: CPU time", use.cpu_seconds, "s")
        yield Figure(f"{name}: peak memory", use.peak_mib, "MiB")
    # The two replay side by side, so a run lasts as long as the first, which also loads and reports.
    yield Figure("run / yaml.load: CPU time of the first process", run.cpu_seconds / parse.cpu_seconds, limit=0.8)
    yield Figure("run / yaml.load: CPU time of both", (run.cpu_seconds + second.cpu_seconds) / parse.cpu_seconds)
    yield Figure("run / yaml.load: peak memory of both", (run.peak_mib + second.peak_mib) / parse.peak_mib, limit=0.65)
    yield Figure("run: one scenario of 5,000 steps / of 500", long.cpu_seconds / short.cpu_seconds, limit=9)
    yield Figure("run: 1,000 scenarios / 100 scenarios", run.cpu_seconds / tenth.cpu_seconds, limit=9)
    yield Figure("run on the shipped corpus: CPU time", shipped.cpu_seconds, "s")
    yield Figure("audit on the shipped corpus: CPU time", _process(_COMMAND, "audit").cpu_seconds, "s")
    yield Figure("explore --depth 4: CPU time", _process(_COMMAND, "explore", "--depth", "4").cpu_seconds, "s")
