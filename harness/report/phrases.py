"""The wording that every rendering of a report shares. It returns raw text: each format escapes its own way."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness.report.model import Rate, RunReport
from harness.report.rows import RoutedRow, Row
from harness.support.text import counted

_UNREACHED = (
    "No request reached {}, even while the other backend was down. If the gateway should use it, check its upstreams. "
    "If it chooses by the model's name, give that name as `side_model`. Otherwise take it out of the gateway file."
)


class CorpusLocation(NamedTuple):
    """Where the corpus lies, which a report does not record."""

    corpus: Path
    is_folder: bool
    options: tuple[str, ...] = ()
    """What `explain` needs to play a step as this run did."""

    def place(self, row: Row) -> tuple[Path, int, int]:
        """The file, line and column of a failed row."""
        name, line, column = str(row.location).rsplit(":", 2)
        return (self.corpus / name if self.is_folder else self.corpus), int(line), int(column)


def rate_text(rate: Rate) -> str:
    if rate.rate is None:
        return "not measured"
    # Rounding must not turn one miss in thousands into a clean 0% or 100%.
    percent = rate.rate * 100 if rate.count in (0, rate.total) else min(max(rate.rate * 100, 0.1), 99.9)
    return f"{rate.count}/{rate.total} ({round(percent, 1):g}%)"


def unmeasured(report: RunReport) -> list[str]:
    return [name for name, rate in report.metrics.items() if not rate.total]


def verdict(report: RunReport) -> str:
    passes = report.metrics["contract_pass"]
    steps = f"{passes.count}/{passes.total} steps passed in {counted(report.scenarios, 'scenario')}"
    known = sum(1 for row in report.rows if row.known_failure)
    replays = "both replays agree" if report.deterministic else "the two replays differ"
    apart = Counter(entry.kind for entry in report.inconclusive or ())
    parts = (
        steps,
        known and counted(known, "known failure"),
        report.unsupported and f"{counted(len(report.unsupported), 'scenario')} unsupported",
        *(f"{counted(count, 'scenario')} {kind}" for kind, count in sorted(apart.items())),
        report.unobserved and f"{counted(sum(report.unobserved.values()), 'assertion')} unobserved",
        "the run stopped early" if report.error else replays,
    )
    return f"{'PASS' if report.accepted else 'FAIL'}: {'; '.join(str(part) for part in parts if part)}"


def alarms(report: RunReport) -> list[tuple[str, str]]:
    """Why the gate fails, other than by a failed step. Each has a one-word kind."""
    if report.error:
        return [("target", f"The run stopped: {report.error}")]
    found = []
    if not report.deterministic:
        found.append(("determinism", "The two replays differ: the same inputs did not give the same decisions."))
    if report.unreached:
        found.append(("backends", _UNREACHED.format(" or ".join(report.unreached))))
    if not report.rows:
        why = "no scenario has a verdict" if report.inconclusive else "the target supports none of the scenarios"
        found.append(("coverage", f"Nothing was graded: {why}."))
    if report.strict and report.inconclusive:
        found.append(
            ("strict", f"--strict allows no scenario without a verdict, such as {report.inconclusive[0].scenario}.")
        )
    if report.strict and report.unsupported:
        found.append(("strict", f"--strict allows no unsupported scenario, such as {report.unsupported[0].scenario}."))
    for name in report.known_failures.now_passing if report.known_failures else ():
        found.append(("known-failures", passes_now(name)))
    return found


def passes_now(name: str) -> str:
    return f"{name} passes now: remove it from the known failures."


def account(row: Row) -> str:
    """Why the target did what it did, as far as it says."""
    if isinstance(row, RoutedRow) and row.rule:
        return f"decided by rule {row.rule}" + (f": {row.explanation}" if row.explanation else "")
    return row.explanation


def findings(row: Row) -> list[str]:
    """A failed row's failures, then what helps to understand them."""
    lines = [
        "a known failure" if row.known_failure else "",
        *row.failures,
        account(row),
        *(f"warning: {text}" for text in row.warnings),
    ]
    return [line for line in lines if line]


def ungraded(report: RunReport) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for entry in report.inconclusive or ():
        by_reason.setdefault(f"{entry.kind.capitalize()}, since {entry.reason}", []).append(entry.scenario)
    return [
        *(f"{reason}: {', '.join(scenarios)}" for reason, scenarios in by_reason.items()),
        *(f"Unsupported: {entry.scenario}, which needs {', '.join(entry.needs)}" for entry in report.unsupported),
        *(f"Unobserved: {name}, on {counted(steps, 'step')}" for name, steps in report.unobserved.items()),
    ]


def gaps(report: RunReport) -> list[str]:
    """The missing coverage: what the corpus admits to, then what the run did not reach."""
    # Our rules' names mean nothing for a router that gives none.
    named = any(isinstance(row, RoutedRow) and row.rule for row in report.rows)
    unreached = (("Rules", report.unexercised.rules if named else ()), ("Tags", report.unexercised.tags))
    return [
        *report.missing_coverage,
        *ungraded(report),
        *(f"{kind} that no step reached: {', '.join(names)}" for kind, names in unreached if names),
    ]
