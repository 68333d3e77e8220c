"""Puts one mutant through the corpus.

The target runs on a second import of the library, and only that one has the mutant. The loader, the ledger and the
grader keep the first, so a mutant can neither fail by breaking them nor pass by misleading them.
"""

import io
import os
import pickle
import resource
import signal
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from harness.corpus.model import Scenario
from harness.replay.grader import grade
from harness.replay.runner import Played, play, setup_of
from harness.targets import PolicyTarget

ROW, CRASH, TIMEOUT, SAME, REWORDED, UNASSERTED = VERDICTS = range(10, 16)
"""A trial's exit status. The last three are survivors, by how their answers differ from the real code's."""

_PACKAGES = ("harness.policy", "harness.safeguards", "harness.targets")
_CPU_SECONDS = 3
_MEMORY_BYTES = 2 << 30


class _Baseline(NamedTuple):
    scenario: Scenario
    played: list[Played]
    inputs: bytes
    calls: set[tuple[str, int]]
    """The file and first line of each function that the target ran."""


class _Importer:
    """Serves the packages from code that was compiled once."""

    def __init__(self, modules, code):
        self._modules, self._code = modules, code

    def find_spec(self, name, path=None, target=None):
        if name in self._modules:
            return ModuleSpec(name, self, is_package=hasattr(self._modules[name], "__path__"))
        return None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self._code[Path(self._modules[module.__name__].__file__)], vars(module))


class _Pickler(pickle.Pickler):
    """The loader subclasses some of the library's types, and a mutant knows only its own."""

    def reducer_override(self, value):
        plain = next((kind for kind in type(value).__mro__ if kind.__module__.startswith(_PACKAGES)), type(value))
        return NotImplemented if plain is type(value) else plain(**asdict(value)).__reduce__()


class _Unpickler(pickle.Unpickler):
    """Rebuilds a mutant's answers from the grader's own classes."""

    def __init__(self, data, modules):
        super().__init__(io.BytesIO(data))
        self._modules = modules

    def find_class(self, module, name):
        return getattr(self._modules[module], name) if module in self._modules else super().find_class(module, name)


class Trials:
    def __init__(self, corpus):
        self._modules = {name: module for name, module in sys.modules.items() if name.startswith(_PACKAGES)}
        paths = [Path(module.__file__) for module in self._modules.values()]
        self._sources = {path: path.read_text(encoding="utf-8") for path in paths}
        self._code = {path: compile(source, path, "exec") for path, source in self._sources.items()}
        self._baselines = sorted(map(_baseline, corpus.scenarios()), key=lambda baseline: len(baseline.inputs))

    def source(self, path):
        return self._sources[path.resolve()]

    def failing_rows(self):
        """Without any mutant."""
        rows = [row for baseline in self._baselines for row, _ in grade(baseline.scenario, baseline.played)]
        return [f"{row.scenario}/{row.step}" for row in rows if row.failures]

    def start(self, mutant):
        """Forks the trial, and returns its process id. Pass its wait status to `verdict_of`."""
        path = mutant.path.resolve()
        code = self._code | {path: compile(mutant.applied_to(self._sources[path]), path, "exec")}
        if pid := os.fork():
            return pid
        status = 1
        try:
            # Processor time, so that a busy machine kills no mutant.
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
            status = self._try(code, self._reaching(str(path), mutant.function))
        finally:
            os._exit(status)

    def _reaching(self, file, function):
        if function is None:
            return sorted(self._baselines, key=lambda baseline: all(name != file for name, _ in baseline.calls))
        reaching = [baseline for baseline in self._baselines if (file, function) in baseline.calls]
        # No scenario calls a function that runs only on import.
        return reaching or self._baselines

    def _try(self, code, baselines):
        for name in self._modules:
            del sys.modules[name]
        sys.meta_path.insert(0, _Importer(self._modules, code))
        try:
            target = import_module("harness.targets").PolicyTarget()
        except Exception:
            return CRASH
        verdict = SAME
        for baseline in baselines:
            result = self._replay(baseline, target)
            if result in (ROW, CRASH):
                return result
            verdict = max(verdict, result)
        return verdict

    def _replay(self, baseline, target):
        answers = []
        try:
            setup, events = pickle.loads(baseline.inputs)
            target.reset(setup)
            for event in events:
                answers.append(target.handle(event))
        except Exception:
            pass  # The missing answers show it, unless an earlier row has failed.
        answers = _Unpickler(pickle.dumps(answers), self._modules).load()
        played = [real._replace(answer=answer) for real, answer in zip(baseline.played, answers, strict=False)]
        if played == baseline.played:
            return SAME
        try:
            if any(row.failures for row, _ in grade(baseline.scenario, played)):
                return ROW
        except Exception:
            return CRASH  # An answer too broken to grade, such as a malformed body.
        if len(played) < len(baseline.played):
            return CRASH
        return REWORDED if _without_words(played) == _without_words(baseline.played) else UNASSERTED


def verdict_of(wait_status):
    status = os.waitstatus_to_exitcode(wait_status)
    if status == -signal.SIGPROF:
        return TIMEOUT
    if status not in VERDICTS:
        raise RuntimeError(f"a trial ended with status {status}, which is no verdict")
    return status


def _baseline(scenario):
    inputs, calls, target = io.BytesIO(), set(), PolicyTarget()
    _Pickler(inputs).dump((setup_of(scenario), [played.event for played in play(scenario, target)]))
    sys.settrace(lambda frame, *_: calls.add((frame.f_code.co_filename, frame.f_code.co_firstlineno)))
    try:
        setup, events = pickle.loads(inputs.getvalue())
        target.reset(setup)
        played = [Played(step, event, target.handle(event)) for step, event in zip(scenario.steps, events, strict=True)]
    finally:
        sys.settrace(None)
    return _Baseline(scenario, played, inputs.getvalue(), calls)


def _without_words(played):
    return [replace(step.answer, explanation="", warnings=()) for step in played]
