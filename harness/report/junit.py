"""The report as JUnit XML: one case for each scenario."""

from collections.abc import Sequence

from harness.report.grouping import by_scenario
from harness.report.markup import escaped
from harness.report.model import Report
from harness.report.phrases import REPLAYS_DIFFER, findings
from harness.report.rows import Row

_SUITE = "routing-harness"


def render(report: Report) -> str:
    cases = [(scenario, _failure(rows)) for scenario, rows in by_scenario(report).items()]
    failures = sum(1 for _, failure in cases if failure)
    errors = 0 if report.deterministic else 1
    if errors:
        # No scenario need have failed, and the file must not read as a pass.
        cases.append(("(both replays agree)", f'<error type="determinism" message="{REPLAYS_DIFFER}"/>'))
    totals = f'name="{_SUITE}" tests="{len(cases)}" failures="{failures}" errors="{errors}"'
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f"<testsuites {totals}>",
        f"  <testsuite {totals}>",
        *(f'    <testcase classname="{_SUITE}" name="{escaped(name)}">{result}</testcase>' for name, result in cases),
        "  </testsuite>",
        "</testsuites>",
    ]
    return "\n".join(lines) + "\n"


def _failure(rows: Sequence[Row]) -> str:
    failed = [row for row in rows if row.failures]
    if not failed:
        return ""
    lines = []
    for row in failed:
        lines.append(f"at {row.location}: {row.name}")
        lines += (f"  - {finding}" for finding in findings(row))
    message = escaped(f"{failed[0].step}: {failed[0].failures[0]}")
    text = "\n".join(map(escaped, lines))
    return f'<failure type="contract" message="{message}">{text}</failure>'
