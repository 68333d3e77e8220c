"""The kinds of capture, each read into plain recordings. What the bodies mean is not looked at here."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness.captures.formats import cassettes, har, records
from harness.captures.formats.document import Document
from harness.captures.formats.json_cursor import JsonCursor, without_trailing_space
from harness.captures.formats.recording import Recording
from harness.captures.formats.yaml_cursor import check_yaml, yaml_cursor
from harness.captures.source import Source
from harness.documents.encoding import UnreadableError
from harness.documents.files import refuse
from harness.documents.flaw import Flaw, placed
from harness.support.problems import Position, Problem

_KINDS = "a capture is a HAR file, a VCR cassette or JSON records"
_LISTS = (har.ENTRIES, *cassettes.LISTS)


def capture_files(paths: Iterable[Path]) -> list[Path]:
    """Lists each file once. A folder stands for all that is in it and is not hidden."""
    return list(dict.fromkeys(file for path in paths for file in (sorted(_inside(path)) if path.is_dir() else [path])))


def _inside(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def read_capture(capture: Path | Source) -> Iterator[Recording | Problem]:
    """A problem stands for a record, or for the rest of the file. An empty file has neither."""
    try:
        source = capture if isinstance(capture, Source) else Source(capture)
        yield from _read(source, str(source.path))
    except UnreadableError as error:
        yield error.problem


def _read(source: Source, name: str) -> Iterator[Recording | Problem]:
    document = _document_in(source)
    if document is None:
        yield from records.read(source, name)
        return
    flaws = []
    read = cassettes.read if cassettes.is_one(document.outline) else har.read
    for found in read(document, name):
        if isinstance(found, Flaw):
            flaws.append(found)
        else:
            yield found
    if flaws:
        yield from placed(source.whole(), flaws)


def _document_in(source: Source) -> Document | None:
    """The HAR file or the cassette in a source, or None if the source holds JSON records."""
    with _json_cursor(source) as cursor:
        first = cursor.peek()
    if first == "{":
        return _json_document(source)
    if first in ("", "[") or _has_a_record_on_its_second_line(source):
        return None
    source.check_encoding()
    check_yaml(source)
    document = Document(partial(yaml_cursor, source), _LISTS)
    document.read_outline()
    if not _is_document(document.outline):
        raise UnreadableError(Position(), "this is not a capture", _KINDS)
    return document


def _json_document(source: Source) -> Document | None:
    document = Document(partial(_json_cursor, source), _LISTS)
    try:
        document.read_outline()
    except UnreadableError:
        # A file of records fails here too, when a second record follows or the first is damaged.
        if _is_document(document.outline) or (document.outline is None and document.has_begun_a_list):
            raise
    if not _is_document(document.outline):
        return None
    source.check_encoding()
    return document


@contextmanager
def _json_cursor(source: Source) -> Iterator[JsonCursor]:
    with closing(source.chunks()) as chunks:
        yield JsonCursor(without_trailing_space(chunks))


def _has_a_record_on_its_second_line(source: Source) -> bool:
    """A log that was cut by size may start in the middle of a line."""
    with source.text() as text:
        text.readline()
        return text.read(2) == '{"'


def _is_document(outline: Any) -> bool:
    return isinstance(outline, dict) and "request" not in outline and ("log" in outline or cassettes.is_one(outline))
