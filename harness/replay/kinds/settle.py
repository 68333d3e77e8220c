"""A settle step: the backend answers a request that was left pending."""

from harness.corpus.steps.base import stated
from harness.corpus.steps.settle import SettleStep
from harness.replay.invariants import owner_change
from harness.replay.kinds.shape import Examination, Kind
from harness.replay.ledger import Ledger
from harness.replay.stage import Stage
from harness.report.rows import SettleRow
from harness.targets import Settle, SettleAnswer


def _event(step: SettleStep, stage: Stage) -> Settle:
    turn = stage.pending.pop(step.step)
    return Settle(
        number=stage.number, time=stage.time, identity=turn.identity, turn=turn.number, dispatch=step.dispatch
    )


def _examine(step: SettleStep, settle: Settle, answer: SettleAnswer, ledger: Ledger) -> Examination:
    allowed = ledger.settle(settle, answer.owner)
    return Examination(
        row=SettleRow,
        expected=stated(step.expected),
        observed={"owner": answer.owner},
        columns={"settles": step.step, "dispatch": settle.dispatch, "owner": answer.owner},
        failures=tuple(owner_change(answer.owner, allowed)),
    )


KIND = Kind(event=_event, examine=_examine, recordable=lambda *_: {})
