"""The whole `run`, against a process that only parses the same file."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.perf.figures import Figure
from tests.perf.generated import write_corpus

ROUNDS = 5

_REPORT_PEAKS = """
import atexit, resource, sys
scale = 2**20 if sys.platform == "darwin" else 2**10
peaks = lambda: [resource.getrusage(who).ru_maxrss / scale for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
atexit.register(lambda: print(*peaks()))
"""
_PARSE = "import yaml; yaml.load(open(sys.argv[1], 'rb'), yaml.CSafeLoader)"
_COMMAND = "from harness.cli import main; main()"


def _process(code, *arguments):
    """Wall seconds from process start, and the peak MiB of the process and of its largest child."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _REPORT_PEAKS + code, *arguments], stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, *map(float, done.stdout.splitlines()[-1].split())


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
        ]
        rounds = [[_process(*job) for job in jobs] for _ in range(ROUNDS)]
        yield Figure("10,000-step corpus: size", large.stat().st_size / 1e6, "MB")
    # The best of each: a neighbour on the machine can only make a round slower.
    parse, run, tenth, shipped = (
        [min(values) for values in zip(*job, strict=True)] for job in zip(*rounds, strict=True)
    )
    yield Figure("yaml.load alone: wall time", parse[0], "s")
    yield Figure("yaml.load alone: peak memory", parse[1], "MiB")
    yield Figure("run: wall time", run[0], "s")
    yield Figure("run: peak memory, first process", run[1], "MiB")
    yield Figure("run: peak memory, larger child", run[2], "MiB")
    yield Figure("run / yaml.load: wall time", run[0] / parse[0], limit=0.4)
    yield Figure("run / yaml.load: peak memory, first process", run[1] / parse[1], limit=0.5)
    yield Figure("run / yaml.load: peak memory, larger child", run[2] / parse[1], limit=0.5)
    # An upper bound: one child parses half the file, and another does the second replay.
    yield Figure("run / yaml.load: peak memory, together", (run[1] + 2 * run[2]) / parse[1], limit=0.75)
    yield Figure("run: 1,000 scenarios / 100 scenarios", run[0] / tenth[0], limit=12)
    yield Figure("run on the shipped corpus, from process start (aim: below 0.5)", shipped[0], "s")
    yield Figure("audit on the shipped corpus (aim: below 10)", _process(_COMMAND, "audit")[0], "s")
    yield Figure("explore --depth 4 (aim: below 60)", _process(_COMMAND, "explore", "--depth", "4")[0], "s")
