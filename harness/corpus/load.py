"""Loads a corpus, or raises with every problem that it has."""

import hashlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.corpus.document import Contents, read_contents
from harness.corpus.model import Corpus, CorpusFile
from harness.documents.builder import read_document
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes, refuse
from harness.documents.flaw import Flaw, placed
from harness.support.problems import InvalidInputError, Position, Problem
from harness.support.text import quoted

_SUFFIXES = (".yaml", ".yml")


def load_corpus(path: Path, *, draft: bool = False) -> Corpus:
    """A `draft` need not yet keep what `assertions: full` and `requires` promise."""
    is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name that is too long
    files = []
    problems: dict[str, list[Problem]] = {}
    for member in corpus_files(path) if is_folder else [path]:
        try:
            if is_folder:
                refuse_special_file(member)
            name = member.relative_to(path).as_posix() if is_folder else member.name
            file, problems[str(member)] = read_file(member, read_bytes(member), name, draft=draft)
            files.append(file)
        except InvalidInputError as error:
            problems |= error.problems
    flaws = list(_repeated_ids(files))
    # A required tag may be on a step that could not be read, so the tags are checked only if all could.
    if not draft and not any(problems.values()):
        flaws += _missing_tags(files)
    for file in files:
        problems[str(file.path)] += placed(file.text, [flaw for owner, flaw in flaws if owner is file])
    if any(problems.values()):
        raise InvalidInputError({name: sorted(set(found)) for name, found in problems.items() if found})
    return Corpus(path=path, is_folder=is_folder, files=tuple(files))


def read_file(path: Path, data: bytes, name: str, *, draft: bool = False) -> tuple[CorpusFile, list[Problem]]:
    """As much of the file as is valid, and the problems that it has on its own."""
    with reading(path):
        text = to_utf8(data)
    document = read_document(text)
    contents, flaws = read_contents(document.value, draft=draft) if document.complete else (Contents(), [])
    # A value that the YAML rules refuse would be refused again by the schema.
    taken: set[Position] = {problem.position for problem in document.problems}
    problems = document.problems + [problem for problem in placed(text, flaws) if problem.position not in taken]
    file = CorpusFile(
        path=path,
        name=os.fsencode(name).decode(errors="backslashreplace"),
        sha256=hashlib.sha256(data).hexdigest(),
        text=text,
        **contents._asdict(),
    )
    return file, problems


def _repeated_ids(files: Sequence[CorpusFile]) -> Iterator[tuple[CorpusFile, Flaw]]:
    homes: dict[str, str] = {}
    for file in files:
        for scenario in file.scenarios:
            if scenario.id in homes:
                message = f"duplicate scenario id {quoted(scenario.written_id)}"
                yield file, Flaw(("scenarios", scenario.index, "id"), message, f"{homes[scenario.id]} already has it")
            homes.setdefault(scenario.id, file.name)


def _missing_tags(files: Sequence[CorpusFile]) -> Iterator[tuple[CorpusFile, Flaw]]:
    carried = {tag for file in files for scenario in file.scenarios for step in scenario.steps for tag in step.coverage}
    for file in files:
        for index, tag in enumerate(file.requires):
            if tag not in carried:
                message = f"no step carries the required tag {quoted(tag)}"
                yield file, Flaw(("requires", index), message, "add it to the coverage of a step that shows it")


def corpus_files(folder: Path) -> list[Path]:
    """Sorted by relative path. Hidden names are skipped: they are workflows, and editors' lock files."""
    found = []
    visited = {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=refuse):
        for name in sorted(subfolders):
            subfolders.remove(name)
            if not name.startswith(".") and (real := Path(parent, name).resolve()) not in visited:
                visited.add(real)
                subfolders.append(name)
        found += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."]
    if not found:
        raise InvalidInputError.about(folder, "the folder has no *.yaml or *.yml file")
    return sorted(found, key=lambda path: os.fsencode(path.as_posix()))


def refuse_special_file(path: Path) -> None:
    """A pipe may be named as the corpus, but one that merely lies in a folder would be waited on for ever."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        refuse(error, path)
    if not stat.S_ISREG(mode):
        raise InvalidInputError.about(path, "not a regular file", "move it out of the folder, or rename it")
