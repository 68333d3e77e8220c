"""A failure is one way in which a step went wrong: a missed expectation, a false tag or a broken invariant."""

from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

from harness.documents.positions import Path
from harness.report.evidence import Evidence
from harness.support.text import quoted


class Invariant(StrEnum):
    MODEL_IS_ELIGIBLE = auto()
    ONLY_SUCCESS_CHANGES_OWNER = auto()
    UNPROTECTED_FOLLOWS_PROPOSAL = auto()
    NO_SAMPLING_WHILE_BOUND = auto()
    TOOL_LOOP_STAYS = auto()
    PROVIDER_STATE_STAYS = auto()
    REASONING_STAYS = auto()
    CONSTRAINTS_HOLD = auto()
    ROLE_HOLDS = auto()
    FAILOVER_IS_ORDERLY = auto()
    COMPACTION_KEEPS = auto()
    ACCEPTED = auto()
    HISTORY_INTACT = auto()
    SERVED = auto()
    FAILS_CLEANLY = auto()
    LIMIT_IS_RESPECTED = auto()
    ERROR_IS_PASSED_ON = auto()
    BROKEN_STREAM_SHOWS = auto()
    BAD_REQUEST_STOPS = auto()
    NO_CHANGE_WITHOUT_REASON = auto()
    NO_NEEDLESS_FAILURE = auto()
    SENT_WHERE_IT_BELONGS = auto()
    COST_IS_BOUNDED = auto()


class Failure(NamedTuple):
    message: str
    path: Path = ()
    """The value that it is about, within its step."""
    invariant: str = ""
    detail: str = ""
    """How the invariant is broken."""
    remedy: str = ""
    """Where whatever found it knows one."""
    evidence: Evidence | None = None
    """The conversation so far, on a live step's first failure."""


def mismatches(expected: Mapping[str, Any], observed: Mapping[str, Any]) -> list[Failure]:
    """Both are by field name, with a dot before a nested field."""
    return [
        Failure(f"{name} is {quoted(observed[name])}, expected {quoted(value)}", ("expected", *name.split(".")))
        for name, value in expected.items()
        if name in observed and observed[name] != value
    ]


def broken(invariant: str, detail: str, remedy: str = "") -> Failure:
    return Failure(f"invariant {invariant} is broken: {detail}", invariant=str(invariant), detail=detail, remedy=remedy)


def verdicts(applies: Mapping[Invariant, object], failures: Iterable[Failure]) -> dict[str, bool]:
    """Whether each invariant that had something to check held."""
    found = {failure.invariant for failure in failures}
    return {str(invariant): invariant not in found for invariant, checked in applies.items() if checked}
