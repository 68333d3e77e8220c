"""The failures that a team has accepted for now: a text file with one SCENARIO/STEP on each line."""

import json
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from harness.corpus.model import Corpus
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.report.model import REPLAYS_DIFFER, KnownFailures, RunReport
from harness.report.rows import Row
from harness.support.problems import InvalidInputError, Position, Problem, suggestion
from harness.support.text import quoted


def read_known_failures(path: Path, corpus: Corpus) -> list[str]:
    with reading(path):
        lines = to_utf8(read_bytes(path)).splitlines()
    steps = dict.fromkeys(f"{scenario.id}/{step.id}" for scenario in corpus.scenarios() for step in scenario.steps)
    entries, problems = [], []
    for number, line in enumerate(lines, start=1):
        text = line.decode().strip()
        if not text or text.startswith("#"):
            continue
        entry = text if text in steps else _entry(text)
        if entry in steps:
            entries.append(entry)
        else:
            message = f"the corpus has no step {quoted(entry)}"
            problems.append(Problem(Position(number, 1), message, suggestion(entry, steps)))
    if problems:
        raise InvalidInputError({str(path): problems})
    return entries


def _entry(text: str) -> str:
    """Without a trailing comment, or the JSON quotes that an awkward id needs."""
    try:
        return str(json.JSONDecoder().raw_decode(text)[0]) if text.startswith('"') else text.partition(" #")[0].strip()
    except ValueError:
        return text


def _is_excused(row: Row, entries: Collection[str]) -> bool:
    return bool(row.failures) and row.name in entries and not row.failures[0].startswith(REPLAYS_DIFFER)


def with_known_failures(report: RunReport, entries: Collection[str]) -> RunReport:
    known = set(entries)
    rows = tuple(replace(row, known_failure=True) if _is_excused(row, known) else row for row in report.rows)
    now_passing = tuple(row.name for row in rows if row.name in known and not row.failures)
    new = any(row.failures and not row.known_failure for row in rows)
    accepted = report.deterministic and bool(rows) and not (new or now_passing or report.unreached)
    return replace(report, rows=rows, known_failures=KnownFailures(accepted=accepted, now_passing=now_passing))
