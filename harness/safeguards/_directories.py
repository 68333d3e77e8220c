"""Which directory a conversation works in, going by the absolute paths that it mentions."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

Directory = tuple[str, ...]
"""Its parts below the root. Empty means unknown, since the root is no directory."""

_SHARE_PERCENT = 80
_MIN_MENTIONS = 2

_NAME = r"[\w.@+~%-]+"
# What may come before a path rules out URLs, relative paths and closing tags, but not JSON's escaped line break.
_PATH = re.compile(
    rf"(?:(?<![\w/\\.@+~%<*}})\]-])|(?<=\\n))(?:(?:/{_NAME})+/?|[A-Za-z]:(?:(?:\\{{1,2}}|/){_NAME})+[\\/]?)"
)
_FILE_NAME = re.compile(
    r".+\.\w+|(?:[Mm]ake|GNUmake|[Jj]ust|Docker|Container|Gem|Rake|Pip|Proc|Jenkins|Vagrant)file"
    r"|README|LICENSE|CHANGELOG|CODEOWNERS|\.(?:env|editorconfig|gitattributes|\w+ignore|\w+rc)"
)
_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def as_directory(path: str) -> Directory:
    """A relative path could be anywhere, so it is unknown."""
    path = path.strip().replace("\\", "/")
    if not _ABSOLUTE.match(path):
        return ()
    if not path.startswith("/"):
        path = path.casefold()  # Windows ignores case.
    return tuple(filter(None, posixpath.normpath(path).split("/")))


def infer_directory(texts: Iterable[str]) -> Directory:
    """The deepest directory that holds at least 80% of the mentions, and at least two."""
    found = Counter(path for text in texts if "/" in text or "\\" in text for path in _PATH.findall(text))
    total = found.total()
    mentions = [(_mentioned(path), count) for path, count in found.items()]
    directory: list[str] = []
    while True:
        depth = len(directory)
        below: Counter[str] = Counter()
        mentions = [(parts, count) for parts, count in mentions if len(parts) > depth]
        for parts, count in mentions:
            below[parts[depth]] += count
        name, held = below.most_common(1)[0] if below else ("", 0)
        if held < _MIN_MENTIONS or held * 100 < total * _SHARE_PERCENT:
            return tuple(directory)
        directory.append(name)
        mentions = [(parts, count) for parts, count in mentions if parts[depth] == name]


def related(first: Directory, second: Directory) -> bool:
    """Whether both are known, and one is the other or lies inside it."""
    depth = min(len(first), len(second))
    return depth > 0 and first[:depth] == second[:depth]


def _mentioned(path: str) -> Directory:
    path = path.rstrip(".") if not path.endswith("/..") else path  # A sentence may end right after it.
    parts = as_directory(path)
    is_file = parts and not path.endswith(("/", "\\")) and _FILE_NAME.fullmatch(parts[-1])
    return parts[:-1] if is_file else parts
