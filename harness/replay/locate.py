"""Gives failed rows their place in the corpus. A file without one is not parsed again."""

from collections.abc import Iterable, Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from harness._problems import Position
from harness.corpus.model import CorpusFile
from harness.corpus.yaml.positions import Path, Positions
from harness.replay.grading import Graded
from harness.report.rows import Row


def located(files: Iterable[CorpusFile], graded: Iterable[Graded]) -> Iterator[Row]:
    """`graded` has the files' steps in order."""
    remaining = iter(graded)
    for file in files:
        steps = [(scenario.index, number) for scenario in file.scenarios for number in range(len(scenario.steps))]
        results = list(islice(remaining, len(steps)))
        paths = {index: value_path(*steps[index], path) for index, (row, path) in enumerate(results) if row.failures}
        positions = Positions(file.text, paths.values()) if paths else None
        for index, (row, _) in enumerate(results):
            yield at(row, file, positions.of(paths[index])) if positions and index in paths else row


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
