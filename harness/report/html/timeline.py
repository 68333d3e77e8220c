"""One scenario: its lanes' names, then a line for each step that opens to show the details."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from msgspec.structs import asdict

from harness.report.html.lanes import lanes_of, marks
from harness.report.phrases import account, failure_words
from harness.report.rows import Row, TurnRow
from harness.support.text import escaped

# The browser lays out only the stretches that are in view.
_STEPS_IN_A_STRETCH = 50


def timeline(rows: Sequence[Row], anchors: Mapping[tuple[str, str], str]) -> Iterator[str]:
    lanes = lanes_of(rows)
    yield f'<div class="timeline span{len(lanes)}"><div class="track">'
    for model, lane in lanes.items():
        yield f'<div class="model at{lane}"><span>{escaped(model)}</span></div>'
    steps = [
        _step(row, marks(row, following, lanes), anchors.get((row.scenario, row.step)))
        for row, following in zip_longest(rows, rows[1:])
    ]
    for start in range(0, len(steps), _STEPS_IN_A_STRETCH):
        yield '<div class="stretch">' if len(steps) > _STEPS_IN_A_STRETCH else "<div>"
        yield from steps[start : start + _STEPS_IN_A_STRETCH]
        yield "</div>"
    yield "</div></div>"


def _step(row: Row, drawing: str, anchor: str | None) -> str:
    opening = f'<div class="step failed" id="{anchor}">' if row.failures else '<div class="step">'
    badge = ' <b class="badge fail">failed</b>' if row.failures else ""
    failures = "".join(f'<span class="alarm">{escaped(failure)}</span>' for failure in failure_words(row))
    details = "".join(f"<dt>{label}</dt><dd>{escaped(text)}</dd>" for label, text in _details(row) if text)
    return (
        f'{opening}<span class="lanes" aria-hidden="true">{drawing}</span><details><summary>'
        f'<span class="id">{escaped(row.step)}{badge}</span><span class="outcome">{escaped(row.summary())}</span>'
        f"{failures}</summary><dl>{details}</dl></details></div>"
    )


def _details(row: Row) -> Iterator[tuple[str, str]]:
    yield "Why", account(row)
    if isinstance(row, TurnRow):
        yield "Category", row.category
        yield "Action", row.replay_action or ""
        yield "Reason", row.replay_reason or ""
        if row.sampling_allowed is not None:
            yield "Sampling", f"{'on' if row.sampling_allowed else 'off'}: {row.preflight_reason or 'no reason given'}"
        yield "Gate", _pairs(asdict(row.progress_gate)) if row.progress_gate else ""
        yield "Unasserted", ", ".join(row.unasserted)
    yield "Expected", _pairs(row.expected)
    yield "Unobserved", ", ".join(row.unobserved)
    yield "Coverage", ", ".join(row.coverage)
    yield from (("Warning", warning) for warning in row.warnings)
    yield "At", row.location or ""


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name}: {value if value and isinstance(value, str) else json.dumps(value)}" for name, value in values.items()
    )
