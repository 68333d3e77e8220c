"""What a failed attempt means: whose fault it is, and whether to ask that backend again."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from harness.policy.serving.headers import for_the_client
from harness.policy.wire.refusals import Refusal, refusal_in

MAX_WAIT_SECONDS = 10

Kind = Literal["down", "timed_out", "limited", "account", "request"]

_BAD_KEY_IN_A_400 = "API_KEY_INVALID"
_ACCOUNT_IN_A_400 = re.compile(f"credit balance is too low|{_BAD_KEY_IN_A_400}")
_GEMINI_DELAY = re.compile(r'"retryDelay":\s*"([0-9.]+)s"')
_KEY = re.compile(rb"(?i)((?:\?|&|\\u0026)[\w-]{0,30}(?:key|token|sig|signature)=|api_key:(?=AIza))[\w%.~+/=-]+")


class Failure(Struct, frozen=True, kw_only=True):
    """One attempt that did not serve."""

    model: str
    kind: Kind
    """It is `down`, `timed_out` or `limited`, or else says that the `account` or the `request` is to blame."""
    summary: str
    """For logs. It has nothing that a backend or an exception said, since that may hold a key."""
    time: float
    wait: float | None = None
    """The seconds that the backend asked for."""
    refusal: Refusal | None = None
    """It is `reasoning` or `state` if the backend refused that part of the request."""
    status: int | None = None
    """With `headers` and `body`, this is the backend's answer, if it gave one."""
    headers: Mapping[str, str] = {}
    body: bytes = b""

    @property
    def ready_at(self) -> float:
        """When its wait is over."""
        return self.time + (self.wait or 0)

    @property
    def may_pass(self) -> bool:
        """Whether the same request may fare better there later."""
        return self.kind in ("down", "timed_out", "limited") and not self.refusal

    @property
    def refuses_the_key(self) -> bool:
        """Whether the backend did not accept the key that it was sent."""
        if self.refusal or self.kind != "account":
            return False
        return self.status in (401, 403) or _BAD_KEY_IN_A_400.encode() in self.body


def answered(model: str, status: int, headers: Mapping[str, str], body: bytes, now: float) -> Failure:
    body = _KEY.sub(rb"\1[hidden]", body)
    words = body.decode(errors="replace")
    headers = for_the_client(headers)
    wait = _wait(headers, words, now)
    return Failure(
        model=model,
        kind=_kind(status, words, wait),
        summary=f"status {status}",
        time=now,
        wait=wait,
        refusal=refusal_in(words),
        status=status,
        headers=headers,
        body=body,
    )


def unanswered(model: str, summary: str, now: float, *, has_timed_out: bool = False) -> Failure:
    return Failure(model=model, kind="timed_out" if has_timed_out else "down", summary=summary, time=now)


def _kind(status: int, words: str, wait: float | None) -> Kind:
    if status == 429 or (status in (503, 529) and wait is not None):
        return "limited"
    if status == 408 or status >= 500:
        return "down"
    return "account" if status < 400 or 401 <= status <= 404 or _ACCOUNT_IN_A_400.search(words) else "request"


def _wait(headers: Mapping[str, str], words: str, now: float) -> float | None:
    from email.utils import parsedate_to_datetime  # It is slow to import, and seldom needed.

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
