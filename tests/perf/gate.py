"""The whole `run`, against a process that only parses the same file."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.perf.figures import Figure
from tests.perf.generated import write_corpus

ROUNDS = 5

_REPORT_PEAK = """
import atexit, resource, sys
scale = 2**20 if sys.platform == "darwin" else 2**10
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / scale, file=sys.stderr))
"""
_ENCODE = """
import msgspec, pathlib; from harness.corpus.load import load_corpus
open(sys.argv[2], "wb").write(msgspec.msgpack.encode(list(load_corpus(pathlib.Path(sys.argv[1])).scenarios())))
"""
# On its own, since a child's peak as the system reports it starts from its parent's size.
_SECOND = "import runpy; sys.stdin = open(sys.argv[1]); runpy.run_module('harness.replay.second', run_name='__main__')"
_PARSE = "import yaml; yaml.load(open(sys.argv[1], 'rb'), yaml.CSafeLoader)"
_COMMAND = "from harness.cli import main; main()"


def _process(code, *arguments):
    """Wall seconds from process start, and the peak MiB."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _REPORT_PEAK + code, *arguments], capture_output=True, check=True)
    return time.perf_counter() - start, float(done.stderr.splitlines()[-1])


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large, small = write_corpus(folder / "large.yaml", 1000), write_corpus(folder / "small.yaml", 100)
        report = ("--report", folder / "report.json")
        jobs = [
            (_PARSE, large),
            (_COMMAND, "run", large, *report),
            (_COMMAND, "run", small, *report),
            (_COMMAND, "run", *report),
            (_COMMAND, "run", write_corpus(folder / "long.yaml", 1, 5000), *report),
            (_COMMAND, "run", write_corpus(folder / "short.yaml", 1, 500), *report),
        ]
        rounds = [[_process(*job) for job in jobs] for _ in range(ROUNDS)]
        _process(_ENCODE, large, folder / "encoded")
        _, second = _process(_SECOND, folder / "encoded")
        yield Figure("10,000-step corpus: size", large.stat().st_size / 1e6, "MB")
    # The best of each: a neighbour on the machine can only make a round slower.
    parse, run, tenth, shipped, long, short = (
        [min(values) for values in zip(*job, strict=True)] for job in zip(*rounds, strict=True)
    )
    yield Figure("yaml.load alone: wall time", parse[0], "s")
    yield Figure("yaml.load alone: peak memory", parse[1], "MiB")
    yield Figure("run: wall time", run[0], "s")
    yield Figure("run: peak memory, first process", run[1], "MiB")
    yield Figure("run: peak memory, second replay", second, "MiB")
    yield Figure("run / yaml.load: wall time", run[0] / parse[0], limit=0.6)
    yield Figure("run / yaml.load: peak memory of both processes", (run[1] + second) / parse[1], limit=0.6)
    yield Figure("run: one scenario of 5,000 steps / of 500", long[0] / short[0], limit=12)
    yield Figure("run: 1,000 scenarios / 100 scenarios", run[0] / tenth[0], limit=12)
    yield Figure("run on the shipped corpus, from process start (aim: below 0.5)", shipped[0], "s")
    yield Figure("audit on the shipped corpus (aim: below 10)", _process(_COMMAND, "audit")[0], "s")
    yield Figure("explore --depth 4 (aim: below 60)", _process(_COMMAND, "explore", "--depth", "4")[0], "s")
