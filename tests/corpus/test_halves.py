"""Reading a large file in two halves must give what reading it whole gives."""

import pytest

from harness.corpus.yaml import halves
from harness.corpus.yaml.builder import read_document

ENTRIES = "".join(f"  - id: s{number}\n    steps:\n      - {{text: é{number}, score: 0.5}}\n" for number in range(20))
FIRST, LAST = "  - id: s1\n", "  - id: s19\n"


def document(old="", new="", after=""):
    return (
        "version: 1\nscenarios:\n  # A comment.\n" + (ENTRIES.replace(old, new) if old else ENTRIES) + after
    ).encode()


def nested(depth):
    return document(LAST, f"  - id: {'[' * depth}{']' * depth}\n")


@pytest.fixture
def read(monkeypatch):
    """The document, and whether the short cut gave it."""
    monkeypatch.setattr(halves, "_WORTH_CUTTING", range(10**6))
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    texts = []
    monkeypatch.setattr(halves, "read_document", lambda text: texts.append(text) or read_document(text))
    return lambda text: (halves.read_in_halves(text, "scenarios"), text not in texts)


@pytest.mark.parametrize(
    "text",
    [
        document(),
        document().replace(b"\n", b"\r\n"),
        document("    steps:", "    note: |+\n      - x\n\n    steps:"),
        nested(61),
    ],
    ids=["plain", "crlf", "block scalars", "at the depth limit"],
)
def test_the_halves_join_to_the_whole(read, text):
    assert read(text) == (read_document(text), True)


@pytest.mark.parametrize(
    "text",
    [
        document(FIRST, FIRST + "    id: again\n"),
        document(LAST, LAST + "    id: again\n"),
        document(FIRST, "  - id: [&name x]\n").replace(b"s19", b"*name"),
        document(FIRST, "  - id: 'open\n").replace(b"s19", b"closed'"),
        document(FIRST, "...\n" + FIRST),
        document(after="version: 2\n"),
        document(after="---\n"),
        document(after="others:\n" + ENTRIES * 3),
        nested(62),
    ],
    ids=["early fault", "late fault", "alias", "long quote", "end mark", "key", "document", "later list", "too deep"],
)
def test_anything_doubtful_is_read_whole(read, text):
    assert read(text) == (read_document(text), False)


def test_it_is_read_whole_where_no_interpreter_can_be_started(read, monkeypatch):
    monkeypatch.setattr("sys.executable", "no-such-python")
    assert read(document()) == (read_document(document()), False)
