"""What a benchmark reports, and how small things are timed."""

import asyncio
import statistics
import time
import timeit
from importlib import import_module
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    value: float
    unit: str = "x"
    limit: float | None = None

    @property
    def missed(self):
        return self.limit is not None and self.value > self.limit

    def __str__(self):
        verdict = "" if self.limit is None else f"  limit {self.limit:g}: {'MISSED' if self.missed else 'ok'}"
        return f"{self.name:<66}{self.value:>10.2f} {self.unit}{verdict}"


def count_missed(benchmark):
    """Prints its figures as they come."""
    missed = 0
    for figure in import_module(f"tests.perf.{benchmark}").measure():
        print(figure, flush=True)
        missed += figure.missed
    return missed


def as_they_come(batches):
    """The figures of an asynchronous generator that yields them in batches."""

    async def next_batch():
        return await anext(batches, None)

    with asyncio.Runner() as runner:
        while (batch := runner.run(next_batch())) is not None:
            yield from batch


def median_ratio(measured, yardstick):
    """Each is set against the yardstick of its own pass, which met the same load on the machine."""
    return statistics.median(one / other for one, other in zip(measured, yardstick, strict=True))


def seconds_per_call(*functions, calls, rounds=9, timer=time.process_time):
    """CPU time, in the best round of each function. They take turns, so that a busy spell hits them alike."""
    timings = [[timeit.timeit(function, timer=timer, number=calls) for function in functions] for _ in range(rounds)]
    return [min(column) / calls for column in zip(*timings, strict=True)]
