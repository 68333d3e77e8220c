"""The steps of a `routing-harness.v2` scenario, one kind a module. Steps of other formats are converted to these."""

from harness.corpus.steps.compact import CompactStep
from harness.corpus.steps.live import LiveStep
from harness.corpus.steps.report import ReportStep
from harness.corpus.steps.settle import SettleStep
from harness.corpus.steps.side_call import SideCallStep
from harness.corpus.steps.turn import TurnStep

ScriptedStep = TurnStep | SettleStep | SideCallStep | CompactStep | ReportStep
Step = ScriptedStep | LiveStep
