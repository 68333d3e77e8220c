"""Keeps other people's text from acting on whatever shows it."""

import json
import re
from collections.abc import Iterator
from html import escape

# Control codes, line separators, bidirectional overrides, surrogates, and the two code points that XML forbids.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")
_MAX_QUOTE_LENGTH = 80


def visible(text: str) -> str:
    """One line, with every character that a terminal would obey written as its escape."""
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def printable(text: str) -> str:
    """A visible line that is safe in a log. GitHub's runner obeys `##[` anywhere, and `::` after leading space."""
    line = visible(text).replace("##[", r"##\x5b")
    return line.replace(":", r"\x3a", 1) if line.lstrip().startswith("::") else line


def encodable(text: str) -> str:
    """A text that was cut by length can end in half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def quoted(value: object) -> str:
    """A scalar as it would be written in a corpus, cut short if it is long."""
    if isinstance(value, str) and len(value) > _MAX_QUOTE_LENGTH:
        value = value[:_MAX_QUOTE_LENGTH] + "..."
    return json.dumps(value, ensure_ascii=False)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def json_path(path: tuple[str | int, ...]) -> str:
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)


def aligned(rows: list[list[str]]) -> Iterator[str]:
    """The lines of a table for a terminal."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def escaped(text: str) -> str:
    """Text for an HTML or XML element or quoted attribute. `##[` is escaped too, since a GitHub job would obey it."""
    return escape(visible(text)).replace("##[", "##&#91;")
