"""Puts mutants through the gate, in a forked process.

Much of a replay's time goes to the providers and the judge. So each case is first played once without a mutant, to
learn which lines it runs and what the target is asked. A trial skips the cases that never reach the mutant. It asks
the target the same again, and plays the case for real only if an answer differs.
"""

import ast
import gc
import logging
import mmap
import os
import resource
import signal
import sys
import time
from collections import defaultdict
from importlib import import_module
from typing import NamedTuple

from tests.mutation.cases import Case
from tests.mutation.loading import Loaded
from tests.mutation.reach import Outline, Tracer
from tests.mutation.tape import Change, Recorder, Tape

CAUGHT, CRASH, TIMEOUT, UNREACHED, SAME, REWORDED, UNASSERTED = VERDICTS = range(10, 17)
"""A trial's exit status. The last four are survivors."""

_CPU_SECONDS_PER_CASE, _WALL_SECONDS_PER_CASE = 2, 60
_MEMORY_BYTES = 3 << 30
_INPUTS = ("config.py", "request.py", "facts.py", "identity.py")
"""The harness builds inputs of these files' classes, whose old defaults a tape would hold."""
_SURVIVAL = {Change.NONE: SAME, Change.WORDS: REWORDED, Change.ANSWER: UNASSERTED}


class _Baseline(NamedTuple):
    case: Case
    digest: str
    tape: Tape | list
    """A fleet has only its answers."""
    seconds: float
    in_target: set
    in_harness: set
    """The harness builds the target's inputs with these lines, so the tape would hide their mutants."""


class Reach(NamedTuple):
    file: str
    function: ast.AST | None
    """The one that holds the mutant. It is None if the mutant runs on import."""
    lines: set
    cases: list[int]
    """Those that run one of the lines, in the order in which they are played."""


class Trials:
    def __init__(self, cases):
        self._loaded = Loaded()
        baselines = [_baseline(case, self._loaded) for case in cases]
        self._baselines = _varied(sorted(baselines, key=lambda baseline: baseline.seconds))
        self._loaded.clear_caches()
        self._loaded.forget({})
        with Tracer().running() as tracer:
            for name in ("harness.replay.loop", "harness.corpus.document", "harness.simulate.plan"):
                import_module(name)
        self._loaded.restore()
        self._outline = Outline(tracer.in_harness)
        self._reaches = {}

    @property
    def digests(self):
        return [baseline.digest for baseline in self._baselines]

    def source(self, path):
        return self._loaded.sources[str(path.resolve())]

    def reach(self, mutant):
        if (key := (mutant.path, mutant.start[0], mutant.lines)) not in self._reaches:
            file, line = str(mutant.path.resolve()), mutant.start[0]
            if self._outline.runs_on_import(file, line):
                function, lines = None, self._outline.lines_that_depend_on(file, line)
            else:
                function, lines = self._outline.function_at(file, line), {(file, number) for number in mutant.lines}
            self._reaches[key] = Reach(file, function, lines, self._reaching(file, lines))
        return self._reaches[key]

    def run(self, mutants, cases, tolerated=UNASSERTED):
        """The verdict on all these mutants together, and the last case that was played.

        It stops at a case that does more than `tolerated`.
        """
        reaches = list(map(self.reach, mutants))
        with mmap.mmap(-1, 4) as last_case:
            if pid := os.fork():
                return _verdict_of(os.waitpid(pid, 0)[1]), int.from_bytes(last_case)
            status = 1
            try:
                gc.disable()
                logging.disable()  # A mutant that renames a logger would print every warning.
                sys.unraisablehook = id  # A mutant that crashes in a generator's clean-up would print a traceback.
                resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
                self._apply(mutants, reaches)
                status = self._play(reaches, cases, tolerated, last_case)
            except Exception:
                status = CRASH
            finally:
                os._exit(status)

    def _apply(self, mutants, reaches):
        """Either each is in a function of its own, or all run on import."""
        on_import = defaultdict(list)
        for mutant, reach in zip(mutants, reaches, strict=True):
            if reach.function:
                self._loaded.swap(reach.file, mutant.applied_to(self._loaded.sources[reach.file]), reach.function)
            else:
                on_import[reach.file].append(mutant)
        sources = {file: self._loaded.sources[file] for file in on_import}
        for file, in_file in on_import.items():
            for mutant in sorted(in_file, key=lambda mutant: mutant.start, reverse=True):
                sources[file] = mutant.applied_to(sources[file])
        if sources:
            self._loaded.forget(sources)
            import_module("harness.targets")

    def _play(self, reaches, cases, tolerated, last_case):
        has_new_classes = reaches[0].function is None
        is_input = has_new_classes and any(reach.file.endswith(_INPUTS) for reach in reaches)
        lines = set().union(*(reach.lines for reach in reaches))
        worst = SAME
        for number in cases:
            last_case[:] = number.to_bytes(4)
            baseline = self._baselines[number]
            # Processor time, so that a busy machine kills no mutant. The other is for one that waits for ever.
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_CASE + 2 * baseline.seconds)
            signal.alarm(_WALL_SECONDS_PER_CASE)
            builds_inputs = is_input or not lines.isdisjoint(baseline.in_harness)
            change = _change_in(baseline, builds_inputs=builds_inputs, has_new_classes=has_new_classes)
            if change is None:
                return CAUGHT
            if (worst := max(worst, _SURVIVAL[change])) > tolerated:
                break
        return worst

    def _reaching(self, file, lines):
        store = file.rpartition("/")[2].removesuffix(".py").removesuffix("_file")
        is_a_store = any(one.case.store == store for one in self._baselines)
        return [
            number
            for number, one in enumerate(self._baselines)
            if one.case.store == (store if is_a_store else "") or store == "encoding"
            if not (lines.isdisjoint(one.in_target) and lines.isdisjoint(one.in_harness))
        ]


def _change_in(baseline, *, builds_inputs, has_new_classes):
    """It is None if a step fails."""
    case, tape = baseline.case, baseline.tape
    if case.is_fleet:
        answers = case.fleet_answers()
        return None if answers is None else Change.NONE if answers == tape else Change.ANSWER
    change = Change.ANSWER if builds_inputs else tape.replayed_on(case.target(), has_new_classes=has_new_classes)
    if change != Change.ANSWER:
        return change
    recorder = Recorder(case.target())
    return None if case.fails_on(recorder) else tape.change_in(recorder)


def _varied(baselines):
    """First the quick cases that each run a line which none before them has, since those catch most mutants."""
    seen, first, rest = set(), [], []
    for baseline in baselines:
        lines = baseline.in_harness if baseline.case.is_fleet else baseline.in_target
        is_new = not lines <= seen
        (first if is_new else rest).append(baseline)
        seen |= lines
    return first + rest


def _verdict_of(wait_status):
    status = os.waitstatus_to_exitcode(wait_status)
    if status in (-signal.SIGPROF, -signal.SIGALRM):
        return TIMEOUT
    if status not in VERDICTS:
        raise RuntimeError(f"a trial ended with status {status}, which is no verdict")
    return status


def _baseline(case, loaded):
    loaded.clear_caches()
    began = time.process_time()
    with Tracer().running() as tracer:
        tape = case.fleet_answers() if case.is_fleet else _taped(case, tracer)
    if tape is None:
        raise AssertionError(f"{case.name} fails without a mutant")
    return _Baseline(case, case.digest, tape, time.process_time() - began, tracer.in_target, tracer.in_harness)


def _taped(case, tracer):
    with tracer.inside():
        recorder = Recorder(case.target(), tracer.inside, tracer.outside)
    return None if case.fails_on(recorder) else Tape(recorder)
