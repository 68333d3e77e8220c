"""Compares the patterns for models. Where it cannot be sure, it says that a pattern is of use."""

import re
from fnmatch import fnmatchcase

_TOKEN = re.compile(r"\[!?+\]?+[^\]]*\]|.", re.DOTALL)


def is_literal(pattern: str) -> bool:
    return all(map(_is_a_letter, _TOKEN.findall(pattern)))


def covers(wide: str, narrow: str) -> bool:
    """Whether `wide` matches every name that `narrow` does."""
    tokens = _TOKEN.findall(narrow)
    ends = {0}
    for token in _TOKEN.findall(wide):
        if token == "*":
            ends = set(range(min(ends), len(tokens) + 1))
        elif not (ends := {end + 1 for end in ends if end < len(tokens) and _covers_one(token, tokens[end])}):
            return False
    return len(tokens) in ends


def overlap(one: str, other: str) -> bool:
    """Whether some name may match both."""
    left = [*_TOKEN.findall(one), ""]
    right = [*_TOKEN.findall(other), ""]
    reached = {(0, 0)}
    for i, mine in enumerate(left):
        for j, theirs in enumerate(right):
            if (i, j) not in reached:
                continue
            if "*" in (mine, theirs):
                reached |= {(i + 1, j), (i, j + 1)}
            elif mine and theirs and _may_meet(mine, theirs):
                reached.add((i + 1, j + 1))
    return (len(left) - 1, len(right) - 1) in reached


def _is_a_letter(token: str) -> bool:
    return len(token) == 1 and token not in "*?"


def _covers_one(wide: str, narrow: str) -> bool:
    return fnmatchcase(narrow, wide) if _is_a_letter(narrow) else narrow != "*" and wide in ("?", narrow)


def _may_meet(one: str, other: str) -> bool:
    return _covers_one(one, other) or _covers_one(other, one) or not (_is_a_letter(one) or _is_a_letter(other))
