"""What a failed attempt means: whose fault it is, whether to ask that backend again, and what the client is told."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from harness.policy.errors import UnservedError
from harness.policy.rules.decision import Decision
from harness.policy.serving.headers import for_the_client
from harness.policy.wire import Api, format_of
from harness.policy.wire.refusals import Refusal, refusal_in

LONGEST_WAIT_SECONDS = 10

Kind = Literal["down", "timed_out", "limited", "account", "request"]

_JSON = {"content-type": "application/json"}
_BAD_KEY_IN_A_400 = "API_KEY_INVALID"
_ACCOUNT_IN_A_400 = re.compile(f"credit balance is too low|{_BAD_KEY_IN_A_400}")
_GEMINI_DELAY = re.compile(r'"retryDelay":\s*"([0-9.]+)s"')
_KEY = re.compile(rb"(?i)((?:\?|&|\\u0026)[\w-]{0,30}(?:key|token|sig|signature)=|api_key:(?=AIza))[\w%.~+/=-]+")


class Failure(Struct, frozen=True, kw_only=True):
    model: str
    kind: Kind
    summary: str
    """For logs. It has nothing that a backend or an exception said, since that may hold a key."""
    time: float
    wait: float | None = None
    """What the backend asked for."""
    reply: UnservedError | None = None
    refusal: Refusal | None = None

    @property
    def ready_at(self) -> float:
        return self.time + (self.wait or 0)

    @property
    def is_short_limit(self) -> bool:
        return self.kind == "limited" and self.wait is not None and self.wait <= LONGEST_WAIT_SECONDS

    @property
    def may_pass(self) -> bool:
        """Whether the same request may fare better there later."""
        return self.kind in ("down", "timed_out", "limited") and not self.refusal

    @property
    def refuses_the_key(self) -> bool:
        if self.reply is None or self.refusal or self.kind != "account":
            return False
        return self.reply.status in (401, 403) or _BAD_KEY_IN_A_400 in str(self.reply)

    def may_be_repeated(self, now: float) -> bool:
        is_forbidden = self.reply is not None and self.reply.headers.get("x-should-retry", "").lower() == "false"
        return self.may_pass and not is_forbidden and self.ready_at - now <= LONGEST_WAIT_SECONDS


def answered(model: str, status: int, headers: Mapping[str, str], body: bytes, now: float) -> Failure:
    body = _KEY.sub(rb"\1[hidden]", body)
    words, headers = body.decode(errors="replace"), for_the_client(headers)
    reply = UnservedError(status, words or f"{model} answered {status}", headers=headers, body=body)
    wait = _wait(headers, words, now)
    kind, refusal = _kind(status, words, wait), refusal_in(words)
    return Failure(
        model=model, kind=kind, summary=f"status {status}", time=now, wait=wait, reply=reply, refusal=refusal
    )


def _kind(status: int, words: str, wait: float | None) -> Kind:
    if status == 429 or (status in (503, 529) and wait is not None):
        return "limited"
    if status == 408 or status >= 500:
        return "down"
    return "account" if status < 400 or 401 <= status <= 404 or _ACCOUNT_IN_A_400.search(words) else "request"


def _wait(headers: Mapping[str, str], words: str, now: float) -> float | None:
    from email.utils import parsedate_to_datetime  # Slow to import, and seldom needed.

    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - now,
        lambda: float(_GEMINI_DELAY.findall(words)[0]),
    ]
    for seconds in readings:
        with suppress(LookupError, ValueError, OverflowError):
            if math.isfinite(wait := seconds()):
                return max(wait, 0)
    return None


def last_word(api: Api, failures: Iterable[Failure]) -> UnservedError:
    """From the latest failure of each model, in the order in which they were first asked."""
    failures = list(failures)
    if all(failure.kind == "limited" for failure in failures):
        failures.sort(key=lambda failure: (failure.wait is None, failure.ready_at))
    # A client gives up on an error that will not pass, so one that may says more.
    for failure in sorted(failures, key=lambda failure: not failure.may_pass):
        if failure.reply and not failure.refusal:
            return failure.reply
    said = "; ".join(f"{failure.model} failed with {failure.summary}" for failure in failures)
    return own_error(api, 502, f"no model that may take the request answered: {said}")


def own_error(
    api: Api, status: int, message: str, *, code: str | None = None, decision: Decision | None = None
) -> UnservedError:
    body = json.dumps(format_of(api).error(status, message, code)).encode()
    return UnservedError(status, message, headers=_JSON, body=body, decision=decision)


def too_deep(api: Api) -> UnservedError:
    return own_error(api, 400, "the body is nested too deeply")
