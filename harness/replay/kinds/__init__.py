"""Every kind of step has one shape: it becomes an event, and the answer to that becomes a row."""

from typing import Any

from harness.corpus.steps.base import BaseStep
from harness.corpus.steps.compact import CompactStep
from harness.corpus.steps.report import ReportStep
from harness.corpus.steps.settle import SettleStep
from harness.corpus.steps.side_call import SideCallStep
from harness.corpus.steps.turn import TurnStep
from harness.replay.kinds import compact, report, settle, side_call, turn
from harness.replay.kinds.shape import Kind

KINDS: dict[type[BaseStep], Kind[Any, Any, Any]] = {
    TurnStep: turn.KIND,
    SettleStep: settle.KIND,
    SideCallStep: side_call.KIND,
    CompactStep: compact.KIND,
    ReportStep: report.KIND,
}
