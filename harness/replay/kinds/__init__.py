"""Every kind of step has one shape: it becomes an event, and the answer to that becomes a row."""

from typing import Any

from harness.corpus.steps.base import BaseStep
from harness.corpus.steps.settle import SettleStep
from harness.corpus.steps.turn import TurnStep
from harness.replay.kinds import settle, turn
from harness.replay.kinds.shape import Kind

KINDS: dict[type[BaseStep], Kind[Any, Any, Any]] = {
    TurnStep: turn.KIND,
    SettleStep: settle.KIND,
}
