"""Measures placement by quota against placing at random, under a virtual clock: `make placement`."""

import argparse
import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

from harness.cost.sources import Gaps, files_in, read_sessions
from harness.cost.sources.generated import generated_sessions
from tests.placement.accounts import played

LIMITS = {0.6: (1 / 3, 1.02)}
"""By load: the loops cut, as a share of those at random, and the cost."""


def figures(traces, load, seed, tells):
    logging.disable(logging.WARNING)
    sessions = list(read_sessions(files_in(traces), Gaps()) if traces else generated_sessions(100))
    report = played(sessions, load, seed, tell_their_quotas=tells)
    return report.loops_cut, report.cost.estimate, report.unserved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path)
    parser.add_argument("--loads", nargs="+", type=float, default=[0.6])
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103, 104, 105])
    given = parser.parse_args()
    has_missed = False
    print("| Used | Placement | Loops cut | By seed | Unserved | Cost |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for load in given.loads:
            cuts = {}
            for name, tells in (("At random", False), ("By quota", True)):
                runs = [pool.submit(figures, given.traces, load, seed, tells) for seed in given.seeds]
                cut, cost, unserved = zip(*(run.result() for run in runs), strict=True)
                cuts[tells] = mean(cut)
                by_seed = ", ".join(map(str, cut))
                print(
                    f"| {load:.0%} | {name} | {mean(cut):.1f} | {by_seed} | {mean(unserved):.0f} | {mean(cost):.3f} |"
                )
            if load in LIMITS:
                has_missed |= cuts[True] > LIMITS[load][0] * cuts[False] or mean(cost) > LIMITS[load][1]
    sys.exit("A limit is missed." if has_missed else 0)


if __name__ == "__main__":
    main()
