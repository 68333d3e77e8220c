"""Gives failed rows their place in the corpus. A file without a failure is not parsed again."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from harness.corpus.model import CorpusFile
from harness.documents.positions import Path, Positions
from harness.replay.grader import Graded
from harness.report.rows import Row
from harness.support.problems import Position


def located(files: Iterable[CorpusFile], graded: Sequence[Graded]) -> list[Row]:
    rows = [row for row, *_ in graded]
    failed = {(row.scenario, row.step): index for index, row in enumerate(rows) if row.failures}
    for file in files if failed else ():
        paths = {
            index: value_path(scenario.index, number, graded[index].path)
            for scenario in file.scenarios
            for number, step in enumerate(scenario.steps)
            if (index := failed.get((scenario.id, step.id))) is not None
        }
        if paths:
            positions = Positions(file.text, paths.values())
            for index, path in paths.items():
                rows[index] = at(rows[index], file, positions.of(path))
    return rows


def possible_failures(file: CorpusFile) -> Iterator[Path]:
    """Every value that a failure could point at."""
    for scenario in file.scenarios:
        for number, step in enumerate(scenario.steps):
            for field in ("expected", "coverage"):
                for path in _paths(msgspec.to_builtins(getattr(step, field)), (field,)):
                    yield value_path(scenario.index, number, path)


def _paths(value: object, path: Path) -> Iterator[Path]:
    yield path
    if isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths(inner, (*path, key))


def value_path(scenario: int, step: int, within_step: Path) -> Path:
    return ("scenarios", scenario, "steps", step, *within_step)


def at(row: Row, file: CorpusFile, position: Position) -> Row:
    return replace(row, location=f"{file.name}:{position.line}:{position.column}")
