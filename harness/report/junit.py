"""The report as JUnit XML: one case for each scenario."""

from collections.abc import Sequence

from harness.report.model import RunReport
from harness.report.phrases import alarms, failure_words, remarks
from harness.report.rows import Row
from harness.support.text import counted, escaped

_SUITE = "routing-harness"


def render(report: RunReport) -> str:
    cases = [(scenario, _failure(rows)) for scenario, rows in report.by_scenario().items()]
    for entry in report.unsupported:
        cases.append((entry.scenario, f'<skipped message="unsupported: needs {escaped(", ".join(entry.needs))}"/>'))
    for apart in report.inconclusive or ():
        cases.append((apart.scenario, f'<skipped message="{apart.kind}: {escaped(apart.reason)}"/>'))
    for name, steps in report.unobserved.items():
        cases.append((f"(unobserved: {name})", f'<skipped message="asserted on {counted(steps, "step")}"/>'))
    # A run can fail although no scenario has, so each alarm is a case too.
    cases += [(f"({kind})", f'<error type="{kind}" message="{escaped(text)}"/>') for kind, text in alarms(report)]
    failures, errors, skipped = (
        sum(result.startswith(tag) for _, result in cases) for tag in ("<failure", "<error", "<skipped")
    )
    totals = f'name="{_SUITE}" tests="{len(cases)}" failures="{failures}" errors="{errors}" skipped="{skipped}"'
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
    failed = [row for row in rows if row.failures and not row.known_failure]
    if not failed:
        return '<skipped message="a known failure"/>' if any(row.known_failure for row in rows) else ""
    lines = []
    for row in failed:
        lines.append(f"at {row.location}: {row.name}")
        lines += (f"  - {remark}" for remark in remarks(row))
    message = escaped(f"{failed[0].step}: {failure_words(failed[0])[0]}")
    text = "\n".join(map(escaped, lines))
    return f'<failure type="contract" message="{message}">{text}</failure>'
