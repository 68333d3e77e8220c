"""`make perf`: every figure is measured in this run, and every limit is a ratio between two of them."""

import platform
import sys
from importlib import import_module

BENCHMARKS = ["gate", "captures", "policy", "front_door", "redis_store", "safeguards", "wire", "proxy"]

print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    for figure in import_module(f"tests.perf.{name}").measure():
        print(figure, flush=True)
        missed += figure.missed
sys.exit(f"{missed} of the limits were missed" if missed else 0)
