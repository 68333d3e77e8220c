"""Plans whose sessions run a small program."""

import json
from pathlib import Path
from textwrap import dedent

from tests.measure.runs import measure
from tests.support import write

_PRELUDE = Path(__file__).with_name("prelude.py").read_text()


def tasks(folder, code, count=1):
    write(folder, _PRELUDE + dedent(code), "task.py")
    return [{"id": f"t{number}", "run": ["{python}", "{plan_folder}/task.py"]} for number in range(count)]


def measure_task(world, arms, code, *options, **fields):
    return measure(world.folder, arms, *options, sessions=tasks(world.folder, code), **fields)


def _lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def notes(world):
    return _lines(world.folder / "notes.jsonl")


def outcomes(world):
    return _lines(world.folder / "report.outcomes.jsonl")[1:]
