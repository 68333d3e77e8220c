"""The wording that every rendering of a report shares. It returns raw text: each format escapes its own way."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.report.causes import CAUSES, split_cause
from harness.report.model import Rate, RunReport
from harness.report.rows import LiveRow, RoutedRow, Row
from harness.support.text import counted

_INVARIANT = re.compile(r"invariant \w+ is broken: ")
_NAMES_SHOWN = 3
_SUBJECTS_SHOWN = 20
_UNREACHED = (
    "No request reached {}, even while the other backend was down. If the gateway should use it, check its upstreams. "
    "If it chooses by the model's name, give that name as `side_model`. Otherwise take it out of the gateway file."
)


class CorpusLocation(NamedTuple):
    """Where the corpus lies and what played it, which a report does not record."""

    corpus: Path
    is_folder: bool
    options: tuple[str, ...] = ()
    """What `explain` needs to play a step as this run did."""
    target_file: Path | None = None

    @property
    def router(self) -> str:
        return self.target_file.name if self.target_file else "the router"

    def place(self, row: Row) -> tuple[Path, int, int]:
        """The file, line and column of a failed row."""
        name, line, column = str(row.location).rsplit(":", 2)
        return (self.corpus / name if self.is_folder else self.corpus), int(line), int(column)

    def explain_command(self, row: Row) -> str:
        is_shipped = {"--portable", "--live"}.intersection(self.options)
        arguments = [row.name] if is_shipped else [str(self.place(row)[0]), row.name]
        if any(argument.startswith("-") for argument in arguments):
            arguments.insert(0, "--")
        return shlex.join(["routing-harness", "explain", *self.options, *arguments])


def relative(path: Path) -> str:
    try:
        # The working directory has its links resolved, so the file must too.
        return Path(os.path.relpath(path.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return path.as_posix()


def a_few(names: Sequence[str], limit: int = _NAMES_SHOWN) -> str:
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def cause_words(causes: Sequence[str]) -> str:
    """The summary of causes that have one name, followed by their subjects."""
    summary = CAUSES[split_cause(causes[0])[0]].summary
    subjects = [subject for _, subject in map(split_cause, causes) if subject]
    return f"{summary} ({a_few(subjects, _SUBJECTS_SHOWN)})" if subjects else summary


def rate_text(rate: Rate) -> str:
    if rate.rate is None:
        return "not measured"
    # Rounding must not turn one miss in thousands into a clean 0% or 100%.
    percent = rate.rate * 100 if rate.count in (0, rate.total) else min(max(rate.rate * 100, 0.1), 99.9)
    return f"{rate.count}/{rate.total} ({round(percent, 1):g}%)"


def unmeasured(report: RunReport) -> list[str]:
    """The rates that apply to no row. A run of only live steps lists none, since most are about scripted steps."""
    return [] if report.is_all_live else [name for name, rate in report.metrics.items() if not rate.total]


def verdict(report: RunReport) -> str:
    passes = report.metrics["contract_pass"]
    steps = f"{passes.count}/{passes.total} steps passed in {counted(report.scenarios, 'scenario')}"
    known = sum(1 for row in report.rows if row.known_failure)
    replays = "both replays agree" if report.deterministic else "the two replays differ"
    apart = Counter(entry.kind for entry in report.inconclusive or ())
    parts = [steps]
    if known:
        parts.append(counted(known, "known failure"))
    if report.unsupported:
        parts.append(f"{counted(len(report.unsupported), 'scenario')} unsupported")
    parts += [f"{counted(count, 'scenario')} {kind}" for kind, count in sorted(apart.items())]
    if report.unobserved:
        parts.append(f"{counted(sum(report.unobserved.values()), 'assertion')} unobserved")
    parts.append("the run stopped early" if report.error else replays)
    return f"{report.outcome}: {'; '.join(parts)}"


def alarms(report: RunReport) -> list[tuple[str, str]]:
    """Why the gate fails, other than by a failed step. Each has a one-word kind."""
    if report.error:
        return [("target", f"The run stopped: {report.error}")]
    found = [("incomplete", text) for text in incompleteness(report, also=report.outcome == "FAIL")]
    if not report.deterministic:
        found.append(("determinism", "The two replays differ: the same inputs did not give the same decisions."))
    if report.unreached:
        found.append(("backends", _UNREACHED.format(" or ".join(report.unreached))))
    if not (report.rows or report.not_judged):
        why = "no scenario has a verdict" if report.inconclusive else "the target supports none of the scenarios"
        found.append(("coverage", f"Nothing was graded: {why}."))
    if report.strict and report.inconclusive:
        found.append(
            ("strict", f"--strict allows no scenario without a verdict, such as {report.inconclusive[0].scenario}.")
        )
    if report.strict and report.unsupported:
        found.append(("strict", f"--strict allows no unsupported scenario, such as {report.unsupported[0].scenario}."))
    if known := report.known_failures:
        stale = [*map(passes_now, known.now_passing), *map(occurs_no_more, known.causes_gone or ())]
        found += [("known-failures", text) for text in stale]
    return found


def incompleteness(report: RunReport, *, also: bool) -> list[str]:
    """One line for each distinct reason why a scenario was not judged."""
    reasons = dict.fromkeys(entry.reason for entry in report.not_judged)
    return [incomplete(reason, also=also) for reason in reasons]


def incomplete(reason: str, *, also: bool = False) -> str:
    return f"The run is {'also ' if also else ''}INCOMPLETE. Not judged, since {reason}."


def passes_now(name: str) -> str:
    return f"{name} passes now: remove it from the known failures."


def occurs_no_more(cause: str) -> str:
    return f"The cause {cause} no longer occurs: remove it from the known failures."


def account(row: Row) -> str:
    """Why the target did what it did, as far as it says."""
    if isinstance(row, RoutedRow) and row.rule:
        return f"decided by rule {row.rule}" + (f": {row.explanation}" if row.explanation else "")
    return row.explanation


def failure_words(row: Row) -> list[str]:
    """A live failure says what happened, and the name of its invariant would only get in the way."""
    if not isinstance(row, LiveRow):
        return list(row.failures)
    # One cause can break two invariants, which then read alike.
    return list(dict.fromkeys(_INVARIANT.sub("", failure) for failure in row.failures))


def context(row: Row) -> list[str]:
    """What helps to understand a row's failures."""
    return [*filter(None, [account(row)]), *(f"warning: {text}" for text in row.warnings)]


def remarks(row: Row) -> list[str]:
    return [*(["a known failure"] if row.known_failure else []), *failure_words(row), *context(row)]


def ungraded(report: RunReport) -> list[str]:
    by_label: dict[str, list[str]] = {}
    for entry in report.inconclusive or ():
        # An alarm gives the reason why a scenario was not judged.
        label = "Not judged" if entry.kind == "not judged" else f"Not exercised, since {entry.reason}"
        by_label.setdefault(label, []).append(entry.scenario)
    return [
        *(f"{label}: {', '.join(scenarios)}" for label, scenarios in by_label.items()),
        *(f"Unsupported: {entry.scenario}, which needs {', '.join(entry.needs)}" for entry in report.unsupported),
        *(f"Unobserved: {name}, on {counted(steps, 'step')}" for name, steps in report.unobserved.items()),
    ]


def gaps(report: RunReport) -> list[str]:
    """The missing coverage: what the corpus admits to, then what the run did not reach."""
    # Our rules' names mean nothing for a router that gives none.
    named = any(isinstance(row, RoutedRow) and row.rule for row in report.rows)
    # Only a scripted step can carry a tag.
    tags = () if report.is_all_live else report.unexercised.tags
    unreached = (("Rules", report.unexercised.rules if named else ()), ("Tags", tags))
    return [
        *report.missing_coverage,
        *ungraded(report),
        *(f"{kind} that no step reached: {', '.join(names)}" for kind, names in unreached if names),
    ]
