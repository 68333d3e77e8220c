"""The failures that a team has accepted for now: a text file with a SCENARIO/STEP or a cause on each line."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from harness.corpus.model import Corpus
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.report.causes import CAUSES, split_cause
from harness.report.model import KnownFailures, RunReport, replays_differ_at
from harness.report.rows import Row, causes_in
from harness.support.problems import InvalidInputError, Position, Problem, suggestion
from harness.support.text import printable, quoted

_CAUSE = "cause:"


class Listing(NamedTuple):
    steps: Collection[str] = ()
    causes: tuple[str, ...] = ()

    def excuses(self, row: Row) -> bool:
        if not row.failures or replays_differ_at(row):
            return False
        causes = causes_in(row)
        return row.name in self.steps or (bool(causes) and all(accepts(self.causes, cause) for cause in causes))

    def causes_gone(self, occurred: Collection[str]) -> tuple[str, ...]:
        return tuple(entry for entry in self.causes if not any(accepts([entry], cause) for cause in occurred))


def accepts(entries: Collection[str], cause: str) -> bool:
    """A name alone accepts every subject."""
    return cause in entries or split_cause(cause)[0] in entries


def line_accepting(cause: str) -> str:
    line = f"{_CAUSE} {cause}"
    return line if _entry(printable(line)) == line else json.dumps(line).replace("#", r"\u0023")


def read_known_failures(path: Path, corpus: Corpus) -> Listing:
    with reading(path):
        lines = to_utf8(read_bytes(path)).splitlines()
    steps = dict.fromkeys(f"{scenario.id}/{step.id}" for scenario in corpus.scenarios() for step in scenario.steps)
    listed_steps = []
    causes = []
    problems = []
    for number, line in enumerate(lines, start=1):
        text = line.decode().strip()
        if not text or text.startswith("#"):
            continue
        entry = text if text in steps else _entry(text)
        written = entry.removeprefix(_CAUSE).lstrip()
        # A step comes first, since its id may begin like a cause.
        if entry in steps:
            listed_steps.append(entry)
        elif not entry.startswith(_CAUSE):
            hint = f'did you mean "{_CAUSE} {entry}"?' if _cause(entry) else suggestion(entry, steps)
            problems.append(Problem(Position(number, 1), f"the corpus has no step {quoted(entry)}", hint))
        elif cause := _cause(written):
            causes.append(cause)
        else:
            column = max(line.decode().find(written), 0) + 1
            problems.append(Problem(Position(number, column), f"unknown cause {quoted(written)}", _cause_hint(written)))
    if problems:
        raise InvalidInputError({str(path): problems})
    return Listing(dict.fromkeys(listed_steps), tuple(dict.fromkeys(causes)))


def _entry(text: str) -> str:
    """A line without its trailing comment, and without the JSON quotes that an awkward id needs."""
    try:
        return str(json.JSONDecoder().raw_decode(text)[0]) if text.startswith('"') else text.partition(" #")[0].strip()
    except ValueError:
        return text


def _cause(written: str) -> str:
    """The cause as a row spells it, or empty if it is unknown. A written name may have spaces for its hyphens."""
    for name in sorted(CAUSES, key=len, reverse=True):
        if found := re.fullmatch(name.replace("-", "[- ]") + r"(?:\s+(.+))?", written, re.DOTALL):
            return f"{name} {found[1]}" if found[1] else name
    return ""


def _cause_hint(written: str) -> str:
    name = written.partition(" ")[0]
    return suggestion(name if "-" in name else written.replace(" ", "-"), CAUSES)


def with_known_failures(report: RunReport, listing: Listing) -> RunReport:
    rows = tuple(replace(row, known_failure=True) if listing.excuses(row) else row for row in report.rows)
    now_passing = tuple(row.name for row in rows if row.name in listing.steps and not row.failures)
    is_whole = bool(rows) and not (report.not_judged or report.unreached or report.error)
    # A cause may lie in a scenario that this run has not played.
    occurred = {cause for row in rows for cause in causes_in(row)}
    gone = listing.causes_gone(occurred) if is_whole and not report.only else ()
    has_new_failure = any(row.failures and not row.known_failure for row in rows)
    known = KnownFailures(
        accepted=report.deterministic and is_whole and not (has_new_failure or now_passing or gone),
        now_passing=now_passing,
        causes=listing.causes or UNSET,
        causes_gone=gone or UNSET,
    )
    return replace(report, rows=rows, known_failures=known)
