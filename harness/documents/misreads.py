"""Refuses the text that libyaml reads differently from YAML 1.2, so that no file means two things."""

import re
from collections.abc import Iterator

from yaml import AliasToken, AnchorToken, KeyToken

from harness.documents.encoding import UnreadableError, position_at
from harness.documents.events import parsing, position_of
from harness.support.problems import Problem

_OLD_LINE_BREAKS = ("\x85", "\u2028", "\u2029")
# These are three patterns and not one, because a pattern that starts with one literal is many times faster.
_SUSPECTS = (re.compile(rb"\?(?<![\w.)]\?)\S"), re.compile(rb"&[\w-]+[:?%@`]"), re.compile(rb"\*[\w-]+[:?%@`]"))


def refuse_old_line_breaks(text: bytes) -> None:
    if text.isascii():
        return
    for character in _OLD_LINE_BREAKS:
        if (offset := text.find(character.encode())) >= 0:
            raise UnreadableError(
                position_at(text, offset),
                f"U+{ord(character):04X} is a line break to some parsers and text to others",
                f"remove it, or write \\u{ord(character):04X} inside double quotes",
            )


def misreads(text: bytes) -> Iterator[Problem]:
    if not any(suspect.search(text) for suspect in _SUSPECTS):
        return
    lines = [line.decode() for line in text.splitlines()]
    with parsing(text) as parser:
        for token in iter(parser.get_token, None):
            if not isinstance(token, KeyToken | AnchorToken | AliasToken):
                continue
            start = position_of(token.start_mark)
            end = position_of(token.end_mark)
            following = lines[end.line - 1][end.column - 1 : end.column].strip(" \t")
            if not following or start == end:
                continue
            if isinstance(token, KeyToken):
                yield Problem(start, 'parsers disagree on text that starts with "?" inside brackets', "quote it")
            elif following not in ",]}":
                yield Problem(
                    start,
                    f'parsers disagree on an anchor or alias name that runs into "{following}"',
                    'use letters, digits, "-" and "_", then a space',
                )
