"""An outcome report: which conversation took it, if any."""

from typing import Any

from harness.corpus.steps.base import stated
from harness.corpus.steps.report import ReportStep
from harness.policy import Config, Identity
from harness.replay.kinds.shape import Examination, Kind
from harness.replay.ledger import Ledger
from harness.replay.stage import Stage
from harness.report.rows import ReportRow
from harness.targets import Report, ReportAnswer

_FIELDS = ("result", "reason", "outcome", "session", "conversation", "agent")


def _event(step: ReportStep, stage: Stage) -> Report:
    return Report(
        number=stage.number,
        time=stage.time,
        identity=stage.identity(step) if step.identified else Identity(tenant=step.tenant or None),
        store_down=step.store_down,
        command=step.command,
        exit_code=step.exit_code,
        output=step.output,
        directory=step.directory,
    )


def _examine(step: ReportStep, report: Report, answer: ReportAnswer, ledger: Ledger) -> Examination:
    observed = {name: getattr(answer, name) for name in _FIELDS}
    return Examination(row=ReportRow, expected=stated(step.expected), observed=observed, columns=observed)


def _recordable(report: Report, answer: ReportAnswer, config: Config) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in _FIELDS if getattr(answer, name)}


KIND = Kind(event=_event, examine=_examine, recordable=_recordable)
