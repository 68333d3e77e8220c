"""All that a target was asked and answered in one case, so that it can be asked again without providers or a judge."""

import json
import pickle
from collections import deque
from contextlib import nullcontext
from enum import IntEnum
from importlib import import_module

import msgspec

_encoded = msgspec.json.Encoder(order="deterministic").encode


class Change(IntEnum):
    NONE = 0
    WORDS = 1
    ANSWER = 2


class Recorder:
    """Stands in for a target. `inside` is entered for each call, and `outside` while a backend answers."""

    def __init__(self, target, inside=nullcontext, outside=nullcontext):
        self._target, self.capabilities = target, target.capabilities
        self._inside, self._outside = inside, outside
        self.calls, self.answers, self.attempts, self.replies = [], [], [], []

    def connect(self, backends):
        def overheard(attempt):
            self.attempts.append(_encoded(attempt))
            with self._outside():
                self.replies.append(backends(attempt))
            return self.replies[-1]

        self._target.connect(overheard)

    def __getattr__(self, method):
        def call(argument):
            self.calls.append((method, argument))
            with self._inside():
                answer = getattr(self._target, method)(argument)
            self.answers.append(_encoded(answer))
            return answer

        return call


class Tape:
    def __init__(self, recorder):
        self._calls, self._pickled = recorder.calls, pickle.dumps(recorder.calls)
        self._answers, self._attempts, self._replies = recorder.answers, recorder.attempts, recorder.replies

    def change_in(self, recorder):
        if recorder.attempts != self._attempts or len(recorder.answers) != len(self._answers):
            return Change.ANSWER
        return max(map(_compared, recorder.answers, self._answers))

    def replayed_on(self, target, *, has_new_classes):
        """Stops at the first answer, or the first attempt, that differs in more than its words."""
        waiting, change = deque(zip(self._attempts, self._replies, strict=True)), Change.NONE

        def backends(attempt):
            nonlocal change
            if waiting and waiting[0][0] == _encoded(attempt):
                return waiting.popleft()[1]
            change = Change.ANSWER
            return import_module("harness.targets").BackendReply(status=400)

        target.connect(backends)
        calls = pickle.loads(self._pickled) if has_new_classes else self._calls
        for (method, argument), before in zip(calls, self._answers, strict=True):
            answer = _encoded(getattr(target, method)(argument))
            if (change := max(change, _compared(answer, before))) == Change.ANSWER:
                return change
        return Change.ANSWER if waiting else change


def _compared(answer, before):
    if answer == before:
        return Change.NONE
    return Change.WORDS if _without_words(answer) == _without_words(before) else Change.ANSWER


def _without_words(answer):
    fields = msgspec.json.decode(answer) or {}
    if explanation := fields.get("explanation"):
        fields = _blanked(fields, explanation)
    return fields | {"explanation": "", "warnings": bool(fields.get("warnings"))}


def _blanked(value, explanation):
    """The body of a rejection quotes its explanation."""
    if isinstance(value, dict):
        return {name: _blanked(inner, explanation) for name, inner in value.items()}
    if isinstance(value, list):
        return [_blanked(inner, explanation) for inner in value]
    return value.replace(json.dumps(explanation)[1:-1], "") if isinstance(value, str) else value
