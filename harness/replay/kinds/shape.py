"""The shape that every kind of step has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import Struct

from harness.corpus.steps.base import BaseStep
from harness.policy import Config
from harness.replay.failures import Failure
from harness.replay.ledger import Ledger, Witnessed
from harness.replay.stage import Stage
from harness.report.rows import Row
from harness.targets import Answer, Event

StepT = TypeVar("StepT", bound=BaseStep)
EventT = TypeVar("EventT", bound=Event)
AnswerT = TypeVar("AnswerT", bound=Answer)


class Examination(Struct, frozen=True, kw_only=True):
    """What a kind makes of one answer. The grader adds all that is the same for every kind."""

    row: type[Row]
    expected: dict[str, Any]
    observed: dict[str, Any]
    """The observed values, under the same names as in `expected`."""
    columns: dict[str, Any]
    """The row's own fields."""
    failures: tuple[Failure, ...] = ()
    """The failures that comparing `expected` with `observed` would not find."""
    unobserved: tuple[str, ...] = ()
    """What is expected, but cannot be seen in this target's answers."""
    witnessed: Witnessed | None = None
    """What tags are checked against."""
    happened: frozenset[str] = frozenset()
    """The subjects, such as reasoning or parallel calls, that really occurred in a live step."""


@dataclass(frozen=True)
class Kind(Generic[StepT, EventT, AnswerT]):
    event: Callable[[StepT, Stage], EventT]
    examine: Callable[[StepT, EventT, AnswerT, Ledger], Examination]
    recordable: Callable[[EventT, AnswerT, Config], dict[str, Any]]
    """The values worth writing into a passing step's `expected`, nested and ordered as they should be there."""
