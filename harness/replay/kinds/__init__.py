"""Every kind of step has one shape: it becomes an event, and the answer to that becomes a row."""

from typing import Any

from harness.corpus.steps import BaseStep, TurnStep
from harness.replay.kinds import turn
from harness.replay.kinds.shape import Kind

KINDS: dict[type[BaseStep], Kind[Any, Any, Any]] = {
    TurnStep: turn.KIND,
}
