"""An attempt that did not serve."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from harness.policy.serving.blame import ErrorRule, Kind, diagnose
from harness.policy.serving.headers import for_the_client
from harness.policy.wire.facts import Facts
from harness.policy.wire.refusals import Refusal

MAX_WAIT_SECONDS = 10

_KEY_IN_A_URL = re.compile(
    rb"(?i)((?:\?|&|\\u0026)[\w-]{0,30}(?:key|token|sig|signature)=|api_key:(?=AIza))[\w%.~+/=-]+"
)


class RawAnswer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Failure(Struct, frozen=True, kw_only=True):
    """One attempt that did not serve."""

    model: str
    kind: Kind
    """It is `down`, `timed_out` or `limited`; or the `account` or the `request` is to blame; or it is `unexplained`."""
    summary: str
    """For logs. It has nothing that a backend or an exception said, since that may hold a key."""
    time: float
    wait: float | None = None
    """The seconds that the backend asked for."""
    refusal: Refusal | None = None
    """It is `reasoning` or `state` if the backend refused that part of the request."""
    refuses_the_key: bool = False
    """Whether the backend did not accept the key that it was sent."""
    answer: RawAnswer | None = None
    """The backend's `status`, `headers` and `body` as they came, if it answered. That may be a stream with a 200."""
    reported: RawAnswer | None = None
    """For an error inside a 200, this is the answer that it would have been on its own."""
    opening: RawAnswer | None = None
    """For a stream that opened and then ended before any output, this is all that came."""

    @property
    def ready_at(self) -> float:
        """When its wait is over."""
        return self.time + (self.wait or 0)

    @property
    def is_transient(self) -> bool:
        """Whether the same request may fare better there later."""
        # A redirect, or a model that is missing, is the backend's fault too, but a lasting one.
        status = self.answer.status if self.answer else 0
        is_lasting = self.kind == "down" and (300 <= status <= 400 or status == 404)
        return self.kind in ("down", "timed_out", "limited") and not (self.refusal or is_lasting)


class Examiner(NamedTuple):
    """Makes the failures of one request at one backend."""

    model: str
    facts: Facts
    rules: Sequence[ErrorRule]

    def answered(self, answer: RawAnswer, now: float, reported: RawAnswer | None = None) -> Failure:
        error = reported or answer
        found = diagnose(*error, is_reported=reported is not None, facts=self.facts, rules=self.rules, now=now)
        return Failure(
            model=self.model,
            kind=found.kind,
            summary=f"an error inside status {answer.status}" if reported else f"status {answer.status}",
            time=now,
            wait=found.wait,
            refusal=found.refusal,
            refuses_the_key=found.refuses_the_key,
            answer=_without_secrets(answer),
            reported=reported and _without_secrets(reported),
        )

    def unanswered(self, summary: str, now: float, *, has_timed_out: bool = False) -> Failure:
        return Failure(model=self.model, kind="timed_out" if has_timed_out else "down", summary=summary, time=now)


def _without_secrets(answer: RawAnswer) -> RawAnswer:
    return RawAnswer(answer.status, for_the_client(answer.headers), _KEY_IN_A_URL.sub(rb"\1[hidden]", answer.body))
