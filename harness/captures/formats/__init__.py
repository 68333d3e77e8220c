"""The kinds of capture, each read into plain recordings. What the bodies mean is not looked at here."""

import codecs
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from harness.captures.compression import unpacked_file
from harness.captures.formats import cassettes, har, records
from harness.captures.formats.recording import Recording, parsing_json
from harness.documents.encoding import UnreadableError, to_utf8
from harness.documents.events import parsing
from harness.documents.files import read_bytes, refuse
from harness.documents.flaw import Flaw, placed
from harness.documents.limits import MAX_EXPANSION_FACTOR, out_of_proportion
from harness.support.problems import Position, Problem

_KINDS = "a capture is a HAR file, a VCR cassette or JSON records"
_IS_JSON = re.compile(rb'\s*[\[{]|[^\n]*\n\{"')
"""A log that was cut by size may start in the middle of a line."""


class _Loader(yaml.CSafeLoader):
    """Ruby writes `!binary` for `!!binary`."""


_Loader.add_constructor("!binary", _Loader.yaml_constructors["tag:yaml.org,2002:binary"])


def capture_files(paths: Iterable[Path]) -> list[Path]:
    """Each once. A folder stands for all that is in it and is not hidden."""
    return list(dict.fromkeys(file for path in paths for file in (sorted(_inside(path)) if path.is_dir() else [path])))


def _inside(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def read_capture(path: Path) -> Iterator[Recording | Problem]:
    """A problem stands for a record, or for the rest of the file. An empty file has neither."""
    try:
        data = unpacked_file(read_bytes(path))
        # A record with a bad byte is damage of its own, so UTF-8 is checked later.
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        yield from _read(to_utf8(data) if is_wide else data.removeprefix(codecs.BOM_UTF8), str(path))
    except UnreadableError as error:
        yield error.problem


def _read(text: bytes, name: str) -> Iterator[Recording | Problem]:
    is_json = _IS_JSON.match(text)
    if not text.strip() or (is_json and not _is_document(_first_value(text))):
        yield from records.read(text, name)
        return
    document = _json(to_utf8(text)) if is_json else _yaml(to_utf8(text))
    if not _is_document(document):
        raise UnreadableError(Position(), "this is not a capture", _KINDS)
    found = list((cassettes.read if cassettes.is_one(document) else har.read)(document, name))
    yield from (one for one in found if isinstance(one, Recording))
    yield from placed(text, [one for one in found if isinstance(one, Flaw)])


def _is_document(value: Any) -> bool:
    return isinstance(value, dict) and "request" not in value and ("log" in value or cassettes.is_one(value))


def _first_value(text: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text.decode(errors="replace").lstrip())[0]


def _json(text: bytes) -> Any:
    with parsing_json():
        return json.loads(text)


def _yaml(text: bytes) -> Any:
    if out_of_proportion(text):
        raise UnreadableError(Position(), f"aliases expand to over {MAX_EXPANSION_FACTOR} times what is written")
    with parsing(text):
        try:
            return yaml.load(text, _Loader)
        except ValueError as error:
            raise UnreadableError(Position(), f"invalid YAML: {error}") from None
