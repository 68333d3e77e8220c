"""Puts one mutant through the gate, in a forked process that imports the harness afresh.

Most of a replay's time goes to the providers and the judge. So each case is first played once without a mutant, to
learn which lines it runs and what the target is asked. A trial skips the cases that never reach the mutant. It asks
the target the same again, and plays the case for real only if an answer differs.
"""

import gc
import os
import pickle
import resource
import signal
import sys
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import NamedTuple

import msgspec

from tests.mutation.cases import Case
from tests.mutation.mutants import LIBRARY

CAUGHT, CRASH, TIMEOUT, UNREACHED, SAME, REWORDED, UNASSERTED = VERDICTS = range(10, 17)
"""A trial's exit status. The last four are survivors."""

_CPU_SECONDS_PER_CASE = 10
_MEMORY_BYTES = 2 << 30
_INDEPENDENT = ("harness.providers", "harness.documents", "harness.support")
# The harness builds the target's inputs with these, so the old inputs would hide their mutants.
_BUILD_INPUTS = ("_clients.py", "_headers.py", "_config.py", "_request.py", "_facts.py")


class _Baseline(NamedTuple):
    case: Case
    calls: list[bytes]
    answers: list[bytes]
    lines: dict[str, set[int]]


class _Importer:
    """Serves the harness from code that was compiled once."""

    def __init__(self, modules, code):
        self._modules, self._code = modules, code

    def find_spec(self, name, path=None, target=None):
        if (module := self._modules.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=module.__file__)
        spec.submodule_search_locations, spec.has_location = getattr(module, "__path__", None), True
        return spec

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self._code[module.__file__], vars(module))


class _Recorder:
    def __init__(self, target):
        self._target, self.capabilities, self.calls, self.answers = target, target.capabilities, [], []

    def __getattr__(self, method):
        def call(argument):
            self.calls.append(pickle.dumps((method, argument)))
            answer = getattr(self._target, method)(argument)
            self.answers.append(msgspec.json.encode(answer, order="deterministic"))
            return answer

        return call


class Trials:
    def __init__(self, cases):
        self._baselines = sorted(map(_baseline, cases), key=lambda baseline: sum(map(len, baseline.calls)))
        self._modules = {
            name: module
            for name, module in sys.modules.items()
            if name.startswith("harness.") and not name.startswith(_INDEPENDENT)
        }
        files = [module.__file__ for module in self._modules.values()]
        self._sources = {file: Path(file).read_text(encoding="utf-8") for file in files}
        self._code = {file: compile(source, file, "exec") for file, source in self._sources.items()}
        with _traced() as self._lines_on_import:
            self._forget_harness(self._code)
            import_module("harness.targets")

    def source(self, path):
        return self._sources[str(path.resolve())]

    def start(self, mutant):
        """Forks the trial, and returns its process id. Pass its wait status to `verdict_of`."""
        if pid := os.fork():
            return pid
        status = 1
        try:
            gc.disable()
            sys.unraisablehook = id  # A mutant that crashes in a generator's clean-up would print a traceback.
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, _MEMORY_BYTES))
            status = self._try(mutant)
        except Exception:
            status = CRASH
        finally:
            os._exit(status)

    def _try(self, mutant):
        file = str(mutant.path.resolve())
        if not (baselines := self._reaching(file, mutant.lines)):
            return UNREACHED
        self._forget_harness(self._code | {file: compile(mutant.applied_to(self._sources[file]), file, "exec")})
        verdict = SAME
        for baseline in baselines:
            # Processor time, so that a busy machine kills no mutant.
            signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_PER_CASE)
            difference = UNASSERTED if file.endswith(_BUILD_INPUTS) else _difference(baseline)
            if difference == UNASSERTED:
                target = _Recorder(baseline.case.target())
                if baseline.case.fails_on(target):
                    return CAUGHT
                difference = max(map(_compared, target.answers, baseline.answers))
            verdict = max(verdict, difference)
        return verdict

    def _reaching(self, file, lines):
        baselines = [one for one in self._baselines if bool(one.case.redis_url) == file.endswith("_redis.py")]
        reaching = [one for one in baselines if not one.lines.get(file, set()).isdisjoint(lines)]
        if self._lines_on_import.get(file, set()).isdisjoint(lines):
            return reaching
        return sorted(baselines, key=lambda one: (one.lines.get(file, set()).isdisjoint(lines), file not in one.lines))

    def _forget_harness(self, code):
        for name in self._modules:
            sys.modules.pop(name, None)
        sys.meta_path.insert(0, _Importer(self._modules, code))


def verdict_of(wait_status):
    status = os.waitstatus_to_exitcode(wait_status)
    if status == -signal.SIGPROF:
        return TIMEOUT
    if status not in VERDICTS:
        raise RuntimeError(f"a trial ended with status {status}, which is no verdict")
    return status


def _baseline(case):
    with _traced() as lines:
        target = _Recorder(case.target())
        if case.fails_on(target):
            raise AssertionError(f"{case.name} fails without a mutant")
    return _Baseline(case, target.calls, target.answers, lines)


@contextmanager
def _traced():
    lines, folders = {}, tuple(str(package.resolve()) for package in LIBRARY)

    def trace(frame, event, argument):
        if not frame.f_code.co_filename.startswith(folders):
            return None
        lines.setdefault(frame.f_code.co_filename, set()).add(frame.f_lineno)
        return trace

    sys.settrace(trace)
    try:
        yield lines
    finally:
        sys.settrace(None)


def _difference(baseline):
    target, difference = baseline.case.target(), SAME
    for call, before in zip(baseline.calls, baseline.answers, strict=True):
        method, argument = pickle.loads(call)
        answer = msgspec.json.encode(getattr(target, method)(argument), order="deterministic")
        if (difference := max(difference, _compared(answer, before))) == UNASSERTED:
            break
    return difference


def _compared(answer, before):
    if answer == before:
        return SAME
    return REWORDED if _without_words(answer) == _without_words(before) else UNASSERTED


def _without_words(answer):
    fields = msgspec.json.decode(answer) or {}
    return fields | {"explanation": "", "warnings": bool(fields.get("warnings"))}
