"""Whom an error blames, and for how long."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.policy.config import Settings
from harness.policy.errors import PolicyError
from harness.policy.serving.headers import joined_headers
from harness.policy.serving.waits import MAX_NAMED_WAIT_SECONDS, retry_after, wait_in
from harness.policy.serving.windows import until_windows_reset
from harness.policy.wire.error_body import ErrorBody, read_error
from harness.policy.wire.error_table import LISTED_CODES, TABLE, Cause
from harness.policy.wire.facts import Facts
from harness.policy.wire.refusals import Refusal, refusal_in

Kind = Literal["down", "timed_out", "limited", "account", "request", "unexplained"]

_KINDS: dict[Cause, Kind] = {
    "safety": "request",
    "request": "request",
    "key": "account",
    "account": "account",
    "limit": "limited",
    "backend": "down",
    "unknown": "unexplained",
}
_OVERLOADED = (503, 529)


class ErrorRule(Settings, frozen=True, kw_only=True):
    """A row of the table of blame. It holds for an error that has all that it names."""

    blames: Annotated[Literal["request", "account", "limit", "backend"], Meta(description="Whose fault it is.")]
    status: Annotated[Annotated[int, Meta(ge=300, le=599)] | None, Meta(description="The HTTP status.")] = None
    code: Annotated[str, Meta(description="The error's code or type.")] = ""
    words: Annotated[str, Meta(description="Words in the error's message, in any case.")] = ""
    wait_seconds: Annotated[
        Annotated[float, Meta(gt=0, le=MAX_NAMED_WAIT_SECONDS)] | None,
        Meta(description="How long to leave the backend alone, if the error names no wait."),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.status or self.code.strip() or self.words.strip()):
            raise PolicyError("blames", "needs a status, a code or words, or it would hold for every error")
        if self.wait_seconds and self.blames == "request":
            raise PolicyError("wait_seconds", "cannot go with a row that blames the request")


class Diagnosis(Struct, frozen=True, kw_only=True):
    kind: Kind
    wait: float | None = None
    """The seconds for which the backend should be left alone."""
    refusal: Refusal | None = None
    """With a refusal, the kind is `request`."""
    refuses_the_key: bool = False


def diagnose(
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    *,
    is_reported: bool,
    facts: Facts,
    rules: Sequence[ErrorRule],
    now: float,
) -> Diagnosis:
    """An error that `is_reported` inside a 200 has the status that it would have had outside."""
    headers = joined_headers(headers)
    words = body.decode(errors="replace")
    error = read_error(words)
    if bedrocks_code := headers.get("x-amzn-errortype"):
        error.labels.add(bedrocks_code.partition(":")[0].lower())
    known_status = None if is_reported and _status_is_a_guess(error) else status
    # The headers of a 200 were sent before its error happened.
    should_retry = not is_reported and headers.get("x-should-retry") == "true"

    cause: Cause = next((row.cause for row in TABLE if row.holds(error, known_status, should_retry)), "unknown")
    refusal = None if cause == "safety" else refusal_in(words, facts) or refusal_in(error.text, facts)
    if cause == "safety" or refusal:
        # A row with only a status was not written with these in mind.
        rules = [rule for rule in rules if rule.code or rule.words]
    rule = next((rule for rule in rules if _holds(rule, error, known_status)), None)

    kind = _KINDS[rule.blames if rule else cause]
    if kind == "request" or (refusal and not rule):
        return Diagnosis(kind="request", refusal=refusal)
    wait = _wait(kind, status, headers, error, now)
    if wait is None and rule:
        wait = rule.wait_seconds
    if kind == "down" and not rule and status in _OVERLOADED and wait is not None:
        kind = "limited"
    refuses_the_key = status == 401 or (cause == "key" and kind == "account" and status != 403)
    return Diagnosis(kind=kind, wait=wait, refuses_the_key=refuses_the_key)


def _status_is_a_guess(error: ErrorBody) -> bool:
    """A code that nobody listed may be a new safety block, even under a type such as `server_error`."""
    if error.status:
        return False
    is_listed = any(row.outside and row.holds(error, None) for row in TABLE)
    return not is_listed or not error.codes <= LISTED_CODES


def _holds(rule: ErrorRule, error: ErrorBody, status: int | None) -> bool:
    has_the_code = not rule.code or rule.code.lower() in error.labels
    return rule.status in (None, status) and has_the_code and rule.words.lower() in error.text


def _wait(kind: Kind, status: int, headers: Mapping[str, str], error: ErrorBody, now: float) -> float | None:
    if kind == "unexplained" or (kind == "down" and status < 500):
        # The wait of a conflict or a redirect concerns that request alone.
        return None
    if (asked := retry_after(headers, now)) is not None:
        return asked
    if kind == "down":
        return wait_in(error, now) if status in _OVERLOADED else None
    return wait_in(error, now) or until_windows_reset(headers, now)
