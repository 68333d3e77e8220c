"""A report's rows, by scenario."""

from harness.report.model import Report
from harness.report.rows import Row


def by_scenario(report: Report) -> dict[str, list[Row]]:
    scenarios: dict[str, list[Row]] = {}
    for row in report.rows:
        scenarios.setdefault(row.scenario, []).append(row)
    return scenarios
