"""A failure is one way in which a step went wrong: a missed expectation, a false tag or a broken invariant."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum, auto
from itertools import groupby
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.documents.positions import Path
from harness.report.causes import CAUSES, in_order, split_cause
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
    REQUEST_ARRIVES = auto()
    ANSWER_ARRIVES = auto()
    STREAM_FLOWS = auto()
    BACKEND_IS_FREED = auto()
    NO_CHANGE_WITHOUT_REASON = auto()
    NO_NEEDLESS_FAILURE = auto()
    SENT_WHERE_IT_BELONGS = auto()
    COST_IS_BOUNDED = auto()


class Failure(NamedTuple):
    message: str
    path: Path = ()
    """The path, within its step, of the value that the failure is about."""
    invariant: str = ""
    detail: str = ""
    """How the invariant is broken."""
    remedy: str = ""
    """What to do about it, if the check knows better than the general remedy of the cause."""
    cause: str = ""
    """For a live step, this is one of the report's causes, perhaps with a subject."""
    evidence: Evidence | None = None
    """The conversation so far, on a live step's first failure of each cause."""


def mismatches(expected: Mapping[str, Any], observed: Mapping[str, Any]) -> list[Failure]:
    """Both mappings are keyed by field name, with a dot before a nested field."""
    return [
        Failure(f"{name} is {quoted(observed[name])}, expected {quoted(value)}", ("expected", *name.split(".")))
        for name, value in expected.items()
        if name in observed and observed[name] != value
    ]


def missed(mismatch: Failure) -> str:
    """The cause of a live step's missed expectation."""
    field = mismatch.path[-1]
    causes = {"cached": "loses-prompt-cache", "error": "hides-error form"}
    return causes.get(str(field), f"misses-expectation {field}")


def broken(invariant: str, detail: str, remedy: str = "", *, cause: str = "") -> Failure:
    message = f"invariant {invariant} is broken: {detail}"
    return Failure(message, invariant=str(invariant), detail=detail, remedy=remedy, cause=cause)


def with_evidence(failures: Sequence[Failure], story: Evidence, clean: Callable[[str], str] = str) -> list[Failure]:
    """Sorts the failures, worst first. The first of each cause gets the evidence, with all failures of that cause."""
    ordered = sorted(failures, key=lambda failure: in_order(failure.cause))
    told = []
    for name, group in groupby(ordered, lambda failure: split_cause(failure.cause)[0]):
        alike = list(group)
        first, *others = alike
        evidence = replace(
            story,
            failures=tuple(clean(failure.detail or failure.message) for failure in alike),
            remedy=first.remedy or CAUSES[name].remedy,
            causes=causes_of(alike),
        )
        told += [first._replace(evidence=evidence), *others]
    return told


def causes_of(failures: Iterable[Failure]) -> tuple[str, ...]:
    return tuple(sorted({failure.cause for failure in failures if failure.cause}, key=in_order))


def verdicts(applies: Mapping[Invariant, object], failures: Iterable[Failure]) -> dict[str, bool]:
    """Whether each invariant that had something to check held."""
    found = {failure.invariant for failure in failures}
    return {str(invariant): invariant not in found for invariant, checked in applies.items() if checked}
