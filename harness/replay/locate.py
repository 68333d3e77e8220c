"""Gives failed rows their place in the corpus. A file without one is not parsed again."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from harness.corpus.model import CorpusFile
from harness.corpus.yaml.positions import Positions
from harness.replay.grading import Graded
from harness.report.rows import Row


def located(files: Iterable[CorpusFile], graded: Iterable[Graded]) -> Iterator[Row]:
    """`graded` has the files' steps in order."""
    remaining = iter(graded)
    for file in files:
        steps = [(scenario.index, number) for scenario in file.scenarios for number in range(len(scenario.steps))]
        results = list(islice(remaining, len(steps)))
        paths = {
            index: ("scenarios", steps[index][0], "steps", steps[index][1], *path)
            for index, (row, path) in enumerate(results)
            if row.failures
        }
        positions = Positions(file.text, paths.values()) if paths else None
        for index, (row, _) in enumerate(results):
            if positions and index in paths:
                line, column = positions.of(paths[index])
                yield replace(row, location=f"{file.name}:{line}:{column}")
            else:
                yield row
