"""The wording that every rendering of a report shares. It returns raw text: each format escapes its own way."""

from pathlib import Path
from typing import NamedTuple

from harness._text import counted
from harness.report.model import Rate, Report
from harness.report.rows import Row, TurnRow

REPLAYS_DIFFER = "The two replays differ: the same inputs did not give the same decisions."


class Origin(NamedTuple):
    """Where the corpus lies, which a report does not record."""

    corpus: Path
    is_folder: bool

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


def verdict(report: Report) -> str:
    passes = report.metrics["contract_pass"]
    steps = f"{passes.count}/{passes.total} steps passed in {counted(report.scenarios, 'scenario')}"
    replays = "both replays agree" if report.deterministic else "the two replays differ"
    return f"{'PASS' if report.passed else 'FAIL'}: {steps}; {replays}"


def account(row: Row) -> str:
    """Why the target did what it did, as far as it says."""
    if isinstance(row, TurnRow) and row.rule:
        return f"decided by rule {row.rule}" + (f": {row.explanation}" if row.explanation else "")
    return row.explanation


def findings(row: Row) -> list[str]:
    """A failed row's failures, then what helps to understand them."""
    lines = [*row.failures, account(row), *(f"warning: {text}" for text in row.warnings)]
    return [line for line in lines if line]


def gaps(report: Report) -> list[str]:
    """The missing coverage: what the corpus admits to, then what the run did not reach."""
    unreached = (("Rules", report.unexercised.rules), ("Tags", report.unexercised.tags))
    return [
        *report.missing_coverage,
        *(f"{kind} that no step reached: {', '.join(names)}" for kind, names in unreached if names),
    ]
