"""Adds values to a corpus file, and proves that nothing else in it changed."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from harness.corpus import native
from harness.corpus.edit_splice import Additions, BorrowedError, spliced
from harness.corpus.load import read_file
from harness.corpus.model import CorpusFile
from harness.documents.builder import read_document
from harness.documents.encoding import encoded_like
from harness.documents.files import read_bytes
from harness.documents.limits import MAX_FILE_BYTES
from harness.documents.positions import Path, Positions
from harness.support.problems import InvalidInputError, Problem


class Editor:
    """Works in memory. It writes no file."""

    def __init__(self, file: CorpusFile) -> None:
        self._file = file
        self._document = read_document(file.text).value

    def left_out(self, path: Path, values: Mapping[str, Any]) -> Additions:
        """Those of `values` that the mapping at `path` lacks, at any depth."""
        if self._document["schema_version"] not in (native.VERSION, native.V1):
            # In the other formats an omitted field has a value: false, 0 or empty.
            return {}
        written = self._document
        for part in path:
            written = written[part]
        return dict(_left_out(written, values, path))

    def add(self, additions: Additions) -> tuple[bytes, CorpusFile]:
        """The file's new bytes, and what they load as."""
        file = self._file
        try:
            text = spliced(file.text, additions)
        except BorrowedError as error:
            hint = "write the block out here, or complete it by hand"
            problems = [
                Problem(position, f"cannot fill in a block that is reached through {way}", hint)
                for position, way in sorted(error.places.items())
            ]
            raise InvalidInputError({str(file.path): problems}) from None
        if read_document(text.encode()).value != _with(self._document, additions):
            if leaks := self._leaks(additions):
                raise InvalidInputError({str(file.path): leaks})
            raise unsafe_edit(file, "it would read differently")
        data = encoded_like(bytes_as_loaded(file), text)
        if len(data) > MAX_FILE_BYTES:
            raise unsafe_edit(file, f"it would be over the limit of {MAX_FILE_BYTES >> 20} MiB")
        reloaded, problems = read_file(file.path, data, file.name, draft=True)
        if problems:
            raise unsafe_edit(file, f"it would be invalid: {problems[0].message}")
        return data, reloaded

    def _leaks(self, additions: Additions) -> list[Problem]:
        """Finds the edits that an alias carries elsewhere, by filling each block with its number and looking for it."""
        paths = list(additions)
        numbered = {path: dict.fromkeys(additions[path], number) for number, path in enumerate(paths)}
        probe = read_document(spliced(self._file.text, numbered).encode()).value
        victims: dict[Path, Path] = {}
        for victim, number in _extras(_with(self._document, numbered), probe, ()):
            if type(number) is int and 0 <= number < len(paths):
                victims.setdefault(paths[number], victim)
        positions = Positions(self._file.text, [*victims, *victims.values()])
        return sorted(
            Problem(
                positions.of(path),
                f"cannot fill in this block: an alias would carry the change to line {positions.of(victim).line}",
                "write that one out, or complete this one by hand",
            )
            for path, victim in victims.items()
        )


def bytes_as_loaded(file: CorpusFile) -> bytes:
    """Raises unless the disk still holds what was loaded."""
    if file.path.exists() and not file.path.is_file():
        raise InvalidInputError.about(file.path, "not a regular file, so it cannot be edited")
    data = read_bytes(file.path)
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise InvalidInputError.about(file.path, "the file has changed since it was read", "run the command again")
    return data


def unsafe_edit(file: CorpusFile, why: str) -> InvalidInputError:
    return InvalidInputError.about(file.path, f"cannot fill in this file: {why}", "complete it by hand")


def _left_out(written: Any, values: Mapping[str, Any], path: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    if absent := {name: value for name, value in values.items() if name not in written}:
        yield path, absent
    for name, value in values.items():
        if isinstance(value, dict) and isinstance(written.get(name), dict):
            yield from _left_out(written[name], value, (*path, name))


def _with(document: Any, additions: Additions) -> Any:
    """The data that the edit should give. Aliases share values, so each path is copied before it is changed."""
    copies: dict[Path, Any] = {(): document.copy()}
    for path, entries in additions.items():
        for length, part in enumerate(path):
            if path[: length + 1] not in copies:
                parent = copies[path[:length]]
                copies[path[: length + 1]] = parent[part] = parent[part].copy()
        copies[path].update(entries)
    return copies[()]


def _extras(intended: Any, actual: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """Each value that should not be there, with the path of its mapping."""
    if isinstance(intended, dict) and isinstance(actual, dict):
        for name, value in actual.items():
            if name in intended:
                yield from _extras(intended[name], value, (*path, name))
            else:
                yield path, value
    elif isinstance(intended, list) and isinstance(actual, list):
        for index, (one, other) in enumerate(zip(intended, actual, strict=False)):
            yield from _extras(one, other, (*path, index))
    elif type(intended) is not type(actual) or intended != actual:
        yield path[:-1], actual
