"""Reads a large document on two cores, by cutting its last top-level list between two entries.

This is only a short cut. If either half has a problem, or anything that could reach into the other, the whole is read
as usual, so the value and every message are the same.
"""

import os
import re
import subprocess
import sys
import tempfile
from typing import Any

import msgspec

from harness._collector import collecting_rarely
from harness._interpreter import import_path
from harness.corpus.yaml.builder import Document, read_document

_WORTH_CUTTING = range(2_000_000, 64_000_000)  # In bytes. Beyond that, the copies cost too much memory.
_FIRST_SHARE = 0.57  # The other interpreter has to start first.
_REACHES_ACROSS = (b"\n...", b"\r...", b"%TAG", b"%YAML", b"<<", b": &", b"- &")


def read_in_halves(text: bytes, key: str) -> Document:
    """As `read_document`, for a document that usually ends in a long block list under `key`."""
    halves = _cut(text, key) if len(text) in _WORTH_CUTTING and (os.cpu_count() or 1) > 1 else None
    try:
        joined = halves and _read_both(*halves, key)
    except OSError:
        joined = None
    return joined or read_document(text)


def _cut(text: bytes, key: str) -> tuple[bytes, bytes] | None:
    """Two documents: everything before some entry, and the key with the rest."""
    heading = key.encode() + b":"
    first_entry = re.search(rb"\n" + re.escape(heading) + rb" *\r?\n(?: *(?:#.*)?\r?\n)*( *- )", text)
    if not first_entry or text.count(heading) > 1 or any(sign in text for sign in _REACHES_ACROSS):
        return None
    cut = text.find(b"\n" + first_entry[1], max(int(len(text) * _FIRST_SHARE), first_entry.end())) + 1
    return (text[:cut], heading + b"\n" + text[cut:]) if cut else None


def _read_both(first: bytes, second: bytes, key: str) -> Document | None:
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as result:
        source.write(second)
        source.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=source,
            stdout=result,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": import_path()},
        ) as other:
            try:
                head = _plain_mapping(first)
                if list(head)[-1:] != [key] or not isinstance(head[key], list) or other.wait():
                    return None
            finally:
                other.kill()
        result.seek(0)
        tail = msgspec.msgpack.decode(result.read())
    if list(tail) != [key]:
        return None
    head[key] += tail[key]
    return Document(head, [], complete=True)


def _plain_mapping(text: bytes) -> dict[str, Any]:
    """Empty unless the text is a faultless mapping without anchors, whose limits are those of the whole."""
    document = read_document(text)
    is_plain = document.complete and not document.problems and not document.has_anchors
    return document.value if is_plain and isinstance(document.value, dict) else {}


if __name__ == "__main__":
    with collecting_rarely():
        sys.stdout.buffer.write(msgspec.msgpack.encode(_plain_mapping(sys.stdin.buffer.read())))
