"""libyaml's parser, with its errors put in our terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.reader import ReaderError

from harness.documents.encoding import SAVE_AS, UnreadableError, line_at, position_at
from harness.support.problems import Position

MAX_DEPTH = 64

_BROKEN_TAG = re.compile(rb"(?:!|%TAG[^\n]*?)\S*%[0-9A-Fa-f]{2}")

# Each row has a pattern for libyaml's complaint, a pattern for a line that it names, and a hint. The first fit wins.
_HINTS = (
    ("", r"^(<{7}|={7}|>{7})", "resolve the merge conflict"),
    ("", r"^```", "remove the Markdown fence"),
    ("", r"^[ -]*\t", "indent with spaces, not tabs"),
    ("", r"^[ -]*\xa0|:\xa0|\xa0:", "the line has a no-break space; use ordinary spaces"),
    ("", "\ufeff", "the line has a byte order mark, as if two files were joined"),
    ("", r"[\s\[{][\u201c\u2018]", "curly quotes do not quote in YAML; use straight ones"),
    ("escape|hexdecimal", r"\\", "inside double quotes a backslash starts an escape; use single quotes"),
    ("quoted scalar", "", "close the quote"),
    ("flow|anchor", r"[\s\[{]&[\w-]+[^\w\s,}\]-]", 'an anchor takes letters, digits, "-" and "_", then a space'),
    ("flow", r"[{\[][^}\]]* #", 'a "#" after a space starts a comment; put the text in quotes'),
    ("flow", "", "close the bracket, and quote text that holds brackets, commas or colons"),
    ("block|mapping values", r"^[ -]*\w+ +[{\[]", "a key needs a colon and a space after it"),
    ("mapping values", r": .*:( |$)", "put the text in quotes"),
    ("any token|alias|anchor", r"[:-] [@`%*&]", "put the text in quotes"),
    ("expected ':'", "", "a key needs a colon and a space after it"),
    ("mapping values", "", "check the indentation, and the colon on the line above"),
    ("block", r"""[:-] ("[^"]*"|'[^']*') *[^\s#,}\]]""", "quote the whole text, with the other kind of quote"),
    ("block (mapping|collection)", "", "check the indentation"),
)


def position_of(mark: Any) -> Position:
    return Position(mark.line + 1, mark.column + 1)


def too_deep(position: Position) -> UnreadableError:
    return UnreadableError(position, f"nested deeper than the limit of {MAX_DEPTH} levels")


@contextmanager
def parsing(text: bytes) -> Iterator[Any]:
    """A parser with `get_event` and `get_token`, each of which returns None at the end."""
    parser = yaml.CBaseLoader(text)
    try:
        yield parser
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except ReaderError as error:
        raise UnreadableError(
            position_at(text, error.position),
            f"the control character U+{error.character:04X} is not allowed",
            "remove it, or write it as an escape inside double quotes" if error.character else SAVE_AS,
        ) from None
    except UnicodeDecodeError:
        tag = _BROKEN_TAG.search(text)
        raise UnreadableError(position_at(text, tag.start() if tag else 0), "a tag has an invalid escape") from None
    finally:
        parser.dispose()


def _syntax_error(text: bytes, error: yaml.MarkedYAMLError) -> UnreadableError:
    position = position_of(error.problem_mark)
    if "nesting depth" in str(error.problem):
        # Some builds of libyaml have a limit of their own, and reach it while looking ahead.
        return too_deep(position)
    lines = [line_at(text, position.line)[:1000]]
    message = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark and (start := error.context_mark.line + 1) != position.line:
        message += f" {error.context} from line {start}"
        lines.append(line_at(text, start)[:1000])
    complaint = f"{error.problem} {error.context}"
    if "mapping values" in complaint and position.line > 1 and ":\xa0" in line_at(text, position.line - 1):
        # libyaml read the line above as text, and so complains only of this line.
        return UnreadableError(position, message, f"line {position.line - 1} has a no-break space after its colon")
    for about, sign, hint in _HINTS:
        if re.search(about, complaint) and any(re.search(sign, line) for line in lines):
            return UnreadableError(position, message, hint)
    return UnreadableError(position, message)
