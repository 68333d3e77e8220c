"""What changed between two reports, and which of the changes are regressions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from harness.corpus.vocabulary import CONTINUATIONS
from harness.report.model import RunReport
from harness.report.phrases import failure_words, incompleteness, rate_text, ungraded
from harness.report.rows import BaseRow, Row
from harness.support.text import counted, printable, quoted

# The headings are shown in this order. True marks a regression.
_HEADINGS = {
    "Run": True,
    "Newly failing": True,
    "Steps removed": True,
    "Assertions dropped": True,
    "Coverage lost": True,
    "Decisions changed": False,
    "Expectations changed": False,
    "Newly passing": False,
    "Steps added": False,
    "Coverage gained": False,
    "Missing coverage": False,
    "Rates": False,
    "Not graded": False,
}
# Where a step stands and what its author wrote are not decisions.
_NOT_DECIDED = {*BaseRow.__struct_fields__, "turn", "category", "unasserted"}


class Change(NamedTuple):
    heading: str
    text: str

    @property
    def is_regression(self) -> bool:
        return _HEADINGS[self.heading]


def changes(old: RunReport, new: RunReport) -> list[Change]:
    before, after = ({(row.scenario, row.step): row for row in report.rows} for report in (old, new))
    notes = {entry.scenario: " (unsupported now)" for entry in new.unsupported}
    notes |= {entry.scenario: f" ({entry.kind} now)" for entry in new.inconclusive or ()}
    # The steps of a scenario that was not judged do not count as removed. The verdict says INCOMPLETE instead.
    not_judged = {entry.scenario for entry in new.not_judged}
    gone = [row for key, row in before.items() if key not in after and row.scenario not in not_judged]
    found = [Change("Steps removed", row.name + notes.get(row.scenario, "")) for row in gone]
    for key, row in after.items():
        earlier = before.get(key)
        found += _row_changes(earlier, row) if earlier else [Change("Steps added", row.name)]
        if row.failures and not (earlier and earlier.failures):
            found.append(Change("Newly failing", f"{row.location}: {row.name}: {failure_words(row)[0]}"))
    if new.error:
        found.append(Change("Run", new.error))
    elif not (new.rows or not_judged):
        found.append(Change("Run", "nothing was graded"))
    elif old.deterministic and not new.deterministic:
        found.append(Change("Run", "the two replays now differ"))
    # What was not graded is listed even if it has not changed, since no comparison covers it.
    unchecked = [Change("Not graded", text) for text in ungraded(new)]
    return [*found, *_coverage_changes(old, new), *_rate_changes(old, new), *unchecked]


def diff_lines(found: list[Change], new: RunReport) -> list[str]:
    lines = []
    for heading, is_regression in _HEADINGS.items():
        if texts := [change.text for change in found if change.heading == heading]:
            lines += [f"{heading}{' (regression)' if is_regression else ''}:", *(f"  - {text}" for text in texts)]
    regressions = sum(change.is_regression for change in found)
    if regressions:
        lines.append(f"FAIL: {counted(regressions, 'regression')}")
    elif new.not_judged:
        lines.append(f"INCOMPLETE: no regression so far; {counted(len(new.not_judged), 'scenario')} not judged")
    else:
        lines.append("PASS: no regression" if found else "PASS: no change in behaviour or coverage")
    lines += incompleteness(new, also=bool(regressions))
    return [printable(line) for line in lines]


def _row_changes(old: Row, new: Row) -> Iterator[Change]:
    if decided := _differences(_decision(old), _decision(new)):
        yield Change("Decisions changed", f"{new.name}: {decided}")
    if dropped := _dropped(old, new):
        yield Change("Assertions dropped", f"{new.name}: {', '.join(dropped)}")
    before = _stated(old)
    after = _stated(new)
    if restated := _differences(
        {name: before[name] for name in before if name not in dropped},
        {name: after[name] for name in after if name not in dropped},
    ):
        yield Change("Expectations changed", f"{new.name}: {restated}")
    if old.failures and not new.failures:
        yield Change("Newly passing", new.name)


def _decision(row: Row) -> dict[str, Any]:
    fields = {name: value for name, value in msgspec.to_builtins(row).items() if name not in _NOT_DECIDED}
    gate = fields.pop("progress_gate", {})
    return fields | {f"gate.{name}": value for name, value in gate.items()}


def _stated(row: Row) -> dict[str, Any]:
    category = getattr(row, "category", "")
    return row.expected | {"category": category} if category else row.expected


def _dropped(old: Row, new: Row) -> list[str]:
    """What the step no longer states, or the target no longer reports. Stating the opposite is no drop."""
    still = set(new.expected) - (set(new.unobserved) - set(old.unobserved))
    if still & {"model", "rejected"}:
        still |= {"model", "rejected"}
    if any(name.startswith("gate.") for name in still):
        still.add("gate")
    if "gate" in new.expected:
        still |= {name for name in old.expected if name.startswith("gate.")}
    dropped = [name for name in old.expected if name not in still]
    if _asserts_an_owner(old) and not _asserts_an_owner(new):
        dropped.append("category")
    # A failing row's tags may be missing because they proved false, which its failure says.
    if not new.failures:
        dropped += [f"tag {tag}" for tag in old.coverage if tag not in new.coverage]
    return dropped


def _asserts_an_owner(row: Row) -> bool:
    return getattr(row, "category", "") in CONTINUATIONS


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    def shown(values: dict[str, Any], name: str) -> str:
        return quoted(values[name]) if name in values else "(none)"

    names = [name for name in old | new if old.get(name, ...) != new.get(name, ...)]
    return "; ".join(f"{name} {shown(old, name)} -> {shown(new, name)}" for name in names)


def _coverage_changes(old: RunReport, new: RunReport) -> Iterator[Change]:
    before = _reached(old)
    after = _reached(new)
    yield from (Change("Coverage lost", name) for name in before if name not in after)
    yield from (Change("Coverage gained", name) for name in after if name not in before)
    for verb, these, those in (("added", new, old), ("removed", old, new)):
        for entry in these.missing_coverage:
            if entry not in those.missing_coverage:
                yield Change("Missing coverage", f"{verb}: {entry}")


def _reached(report: RunReport) -> list[str]:
    """The rules and tags that the rows show. `unexercised` is no guide, since releases differ in their rules."""
    rules = {f"rule {rule}" for row in report.rows if (rule := getattr(row, "rule", ""))}
    return sorted(rules | {f"tag {tag}" for row in report.rows for tag in row.coverage})


def _rate_changes(old: RunReport, new: RunReport) -> Iterator[Change]:
    for name in old.metrics | new.metrics:
        before, after = (rate_text(r.metrics[name]) if name in r.metrics else "not measured" for r in (old, new))
        if before != after:
            yield Change("Rates", f"{name}: {before} -> {after}")
