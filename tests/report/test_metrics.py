import pytest
from msgspec.structs import replace

from harness.report.metrics import metrics
from harness.report.model import Rate
from harness.report.phrases import rate_text
from harness.support.files import shipped
from tests.support import replayed

FILES = ("tool-loops", "scoring", "eligibility", "progress-gate-application")
ROWS = [row for name in FILES for row in replayed(shipped("corpus") / f"{name}.yaml").rows]


def example(**wanted):
    return next(row for row in ROWS if all(getattr(row, name, None) == value for name, value in wanted.items()))


def gated(application_reason, **changes):
    rows = (row for row in ROWS if getattr(row, "progress_gate", None))
    row = next(row for row in rows if row.progress_gate.application_reason == application_reason)
    return replace(row, progress_gate=replace(row.progress_gate, **changes))


BLOCKED, HOLD, OPPORTUNITY = (example(category=name) for name in ("blocked", "hold", "opportunity"))
FIRST, REJECTED = example(previous_model=""), example(category="boundary", rejected=True)
SUPPRESSED, INELIGIBLE = "switch_suppressed", "current_ineligible:candidate_set"


@pytest.mark.parametrize(
    ("name", "counted", "not_counted", "left_out"),
    [
        ("contract_pass", HOLD, replace(HOLD, failures=("x",)), None),
        ("replay_explainability", HOLD, replace(HOLD, replay_reason=""), None),
        ("fully_asserted", HOLD, replace(HOLD, unasserted=("action",)), None),
        ("switch", OPPORTUNITY, REJECTED, FIRST),
        ("blocked_switch_violation", replace(BLOCKED, final_model="other"), BLOCKED, HOLD),
        ("unsafe_sampling_violation", replace(BLOCKED, sampling_allowed=True), BLOCKED, HOLD),
        ("missed_scripted_opportunity", replace(OPPORTUNITY, final_model="other"), OPPORTUNITY, HOLD),
        ("unnecessary_switch", replace(HOLD, final_model="other"), BLOCKED, OPPORTUNITY),
        (
            "progress_gate_contract_pass",
            replace(gated(SUPPRESSED), failures=("model is wrong",)),
            replace(gated(SUPPRESSED), failures=("gate.reason is wrong",)),
            FIRST,
        ),
        ("progress_gate_explainability", gated(SUPPRESSED), gated(SUPPRESSED, calibration_id=""), FIRST),
        ("progress_gate_suppression_applied", gated(SUPPRESSED), gated(SUPPRESSED, applied=False), gated(INELIGIBLE)),
        (
            "progress_gate_ineligible_hold_avoided",
            gated(INELIGIBLE),
            gated(INELIGIBLE, applied=True),
            gated(SUPPRESSED),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_metric_has_its_own_count_and_total(name, counted, not_counted, left_out):
    rows = [counted, not_counted, not_counted, not_counted, *([left_out] if left_out else [])]
    assert metrics(rows)[name] == Rate(count=1, total=4, rate=0.25)


def test_nothing_measured_is_null():
    assert set(metrics([]).values()) == {Rate(count=0, total=0, rate=None)}


@pytest.mark.parametrize(
    ("count", "total", "text"),
    [
        (0, 0, "not measured"),
        (0, 4, "0/4 (0%)"),
        (1, 3, "1/3 (33.3%)"),
        (1, 10_000, "1/10000 (0.1%)"),
        (9999, 10_000, "9999/10000 (99.9%)"),
    ],
)
def test_a_rate_never_reads_cleaner_than_it_is(count, total, text):
    assert rate_text(Rate(count=count, total=total, rate=count / total if total else None)) == text
