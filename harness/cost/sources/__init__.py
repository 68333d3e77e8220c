"""Reads the files that `cost` is given into sessions. What is damaged becomes a problem, and the rest is played."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from harness.captures.formats import capture_files
from harness.captures.source import Source
from harness.cost.sessions import TracedSession
from harness.cost.sources.captures import read_captures
from harness.cost.sources.logs import Logs
from harness.cost.sources.traces import read_trace
from harness.documents.encoding import UnreadableError
from harness.support.problems import InvalidInputError, Problem
from harness.support.text import counted

_OF_DATA = {".json", ".jsonl", ".ndjson", ".har", ".yaml", ".yml", ".log", ".gz"}
_TELLING_KEY = re.compile(r'"(block_size|hash_ids|requests|endpoint|request|log|(?:http_)?interactions)"\s*:')
_OF_A_TRACE = ("block_size", "hash_ids", "requests")


class Gaps:
    """What the files lack."""

    def __init__(self) -> None:
        self.damage: dict[str, list[Problem]] = {}
        self.warnings: list[str] = []

    def skipped(self) -> tuple[str, ...]:
        return tuple(str(InvalidInputError(self.damage)).splitlines())


def files_in(paths: Sequence[Path]) -> list[Path]:
    """A folder of traces may also hold their licence and a README."""
    return [
        file
        for file in capture_files(paths)
        if file in paths or not _OF_DATA.isdisjoint(suffix.lower() for suffix in file.suffixes)
    ]


def read_sessions(files: Iterable[Path], gaps: Gaps) -> Iterator[TracedSession]:
    """A log or a capture may go on in the next file, so their sessions come last."""
    logs = Logs()
    captures = []
    for path in files:
        problems: list[Problem] = []
        try:
            source = Source(path)
            key = _telling_key(source)
            if key in _OF_A_TRACE:
                yield read_trace(source)
            elif key == "endpoint":
                problems += logs.read(source)
            else:
                captures.append(source)
        except UnreadableError as error:
            problems.append(error.problem)
        except InvalidInputError as error:
            problems += error.problems[str(path)]
        if problems:
            gaps.damage[str(path)] = problems
    if logs.without_usage:
        gaps.warnings.append(
            f"The log has {counted(logs.without_usage, 'answer')} without usage, which cannot be played. "
            "A Chat stream has usage only if its client asks for that."
        )
    yield from logs.sessions()
    yield from read_captures(captures, gaps.damage, gaps.warnings)


def _telling_key(source: Source) -> str:
    with closing(source.chunks()) as chunks:
        found = _TELLING_KEY.search(next(chunks, ""))
    return found[1] if found else ""
