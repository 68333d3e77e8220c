"""`make perf`: every figure is measured in this run, and every limit is a ratio between two of them."""

import platform
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.perf.figures import count_missed

BENCHMARKS = ["gate", "captures", "policy", "front_door", "redis_store", "safeguards", "wire", "proxy"]

if __name__ == "__main__":
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}", flush=True)
    # A process for each, since the heap that one leaves behind would slow the next by as much as a tenth.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        missed = sum(processes.map(count_missed, sys.argv[1:] or BENCHMARKS))
    sys.exit(f"{missed} of the limits were missed" if missed else 0)
