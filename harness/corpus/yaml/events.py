"""libyaml's parser, with its errors put in our terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.reader import ReaderError

from harness._problems import Position
from harness.corpus.yaml.encoding import UnreadableError, line_at, position_at

_BROKEN_TAG = re.compile(rb"(?:!|%TAG[^\n]*?)\S*%[0-9A-Fa-f]{2}")

# What a line must hold for its hint to be given; the first that fits wins.
_HINTS = (
    (r"^(<{7}|={7}|>{7})", "resolve the merge conflict"),
    (r"^[ -]*\t", "indent with spaces, not tabs"),
    (r"^[ -]*\xa0|:\xa0", "the line has a no-break space; use ordinary spaces"),
    ("\ufeff", "the line has a byte order mark, as if two files were joined"),
    ("[\u201c\u201d\u2018\u2019]", "curly quotes do not quote in YAML; use straight ones"),
    (r'"[^"]*\\', "inside double quotes a backslash starts an escape; use single quotes"),
    (r": [^\"'{\[]*: |: [@`%*]", "put the text in quotes"),
)


def position_of(mark: Any) -> Position:
    return Position(mark.line + 1, mark.column + 1)


@contextmanager
def parsing(text: bytes) -> Iterator[Any]:
    """A parser with `get_event` and `get_token`, each of which returns None at the end."""
    parser = yaml.CBaseLoader(text)
    try:
        yield parser
    except yaml.MarkedYAMLError as error:
        position = position_of(error.problem_mark)
        lines = [line_at(text, position.line)]
        message = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" {error.context} from line {error.context_mark.line + 1}"
            lines.append(line_at(text, error.context_mark.line + 1))
        hint = next((hint for line in lines for sign, hint in _HINTS if re.search(sign, line[:1000])), "")
        raise UnreadableError(position, message, hint) from None
    except ReaderError as error:
        raise UnreadableError(
            position_at(text, error.position),
            f"the control character U+{error.character:04X} is not allowed",
            "remove it, or write it as an escape inside double quotes",
        ) from None
    except UnicodeDecodeError:
        tag = _BROKEN_TAG.search(text)
        raise UnreadableError(position_at(text, tag.start() if tag else 0), "a tag has an invalid escape") from None
    finally:
        parser.dispose()
