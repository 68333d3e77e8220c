"""The report's figures in words, for the terminal and the page."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from harness.measure.outcomes import Outcome, Outcomes
from harness.measure.report import Interval, MeasureReport
from harness.support.text import aligned, counted, printable, quoted


def _money(amount: float) -> str:
    """The amount to four significant figures, without an exponent."""
    return f"{Decimal(f'{amount:.4g}'):f}"


COMPARED = {
    "quality": "Turns solved",
    "cost": "Cost",
    "cost_per_solved": "Cost for each solved",
    "first_token": "First token",
    "latency": "Time in all",
    "cached_share": "Cached share",
}
DIFFERENCES = ("quality", "cached_share")
_OF_AN_ARM: dict[str, tuple[str, Callable[[Any], str]]] = {
    "quality": ("Solved", "{:.1%}".format),
    "errors": ("Errors", str),
    "cost": ("Cost", _money),
    "cost_per_solved": ("Each solved", _money),
    "first_token_seconds": ("First token", "{:.2f} s".format),
    "latency_seconds": ("A turn", "{:.2f} s".format),
    "cached_share": ("Cached", "{:.1%}".format),
    "moves_in_loops": ("Moves in loops", str),
}


def headline(report: MeasureReport) -> str:
    return f"{report.verdict.upper()} after {counted(report.sessions, 'session')}: {report.reason}"


def figure_text(name: str, value: float) -> str:
    return f"{value * 100:+z.1f}" if name in DIFFERENCES else f"{value:.2f}"


def interval_text(name: str, interval: Interval | None) -> str:
    if interval is None:
        return "not measured"
    estimate, low, high = (figure_text(name, value) for value in (interval.estimate, interval.low, interval.high))
    return f"{estimate} {'points' if name in DIFFERENCES else 'times'} ({low} to {high})"


def arm_table(report: MeasureReport) -> list[list[str]]:
    rows = [["Arm", *(title for title, _ in _OF_AN_ARM.values())]]
    for name, arm in report.arms.items():
        cells = [
            "-" if (value := getattr(arm, field)) is None else show(value) for field, (_, show) in _OF_AN_ARM.items()
        ]
        rows.append([name, *cells])
    return rows


def remarks(report: MeasureReport) -> Iterator[str]:
    for name, arm in report.arms.items():
        if arm.unpriced:
            yield f"The cost of {name} is not known: prices has no {', '.join(map(repr, arm.unpriced))}."
        elif arm.cost is None and arm.turns:
            yield f"The cost of {name} is not known: it gave no answer, or one without usage."
        if arm.forbidden_calls:
            calls = ", ".join(f"{quoted(tool)} {counted(count, 'time')}" for tool, count in arm.forbidden_calls.items())
            yield (
                f"Turns are unsolved where {name} made a forbidden call: {calls}. "
                "If a tool is harmless there, add it to the answer's may_call."
            )


def first_failures(report: MeasureReport, outcomes: Outcomes) -> Iterator[str]:
    """Failed requests, or an arm that solves nothing, more often show a wrong set-up than a bad model."""
    for name, arm in report.arms.items():
        turns = [one for one in outcomes if one.arm == name]
        if lost := [one for one in turns if one.is_lost]:
            yield printable(f"{name} lost {counted(len(lost), 'turn')} to failed requests. The first: {lost[0].error}")
        elif turns and not (arm.solved or turns[0].forbidden_calls or turns[0].task):
            what = turns[0].error or f"it said {quoted(turns[0].answer)}"
            yield printable(f"{name} solved no turn. In the first, {what}")
        yield from map(printable, _suspect_tasks(name, [one for one in turns if one.task]))


def _suspect_tasks(arm: str, tasks: list[Outcome]) -> Iterator[str]:
    if silent := [one for one in tasks if not one.exchanges]:
        yield f"{arm} got no request from {counted(len(silent), 'task')}: check the command, and its agent's base URL."
        yield from _ending(silent[0])
    elif tasks and not any(one.solved for one in tasks):
        yield f"{arm} solved no task."
        yield from _ending(tasks[0])


def _ending(outcome: Outcome) -> Iterator[str]:
    assert outcome.task
    status = outcome.task.status
    how = "was ended at its time limit" if status is None else f"exited with status {status}"
    yield f"  The program of {quoted(outcome.session)} {how}."
    yield from (f"  | {line}" for line in outcome.task.output)


def terminal_lines(report: MeasureReport) -> Iterator[str]:
    yield from aligned(arm_table(report))
    for name, comparison in report.comparisons.items():
        checks = {
            one.figure: f"limit {figure_text(one.figure, one.threshold)}: {one.verdict}" for one in comparison.checks
        }
        rows = [
            [f"  {title}", interval_text(figure, getattr(comparison, figure)), checks.get(figure, "")]
            for figure, title in COMPARED.items()
        ]
        yield from ("", printable(f"{name} against {report.baseline}, with 95% intervals:"), *aligned(rows))
    yield from map(printable, ("", *remarks(report), headline(report)))
