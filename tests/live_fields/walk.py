"""Holds an SDK's request type against bodies, and names the outermost fields that none of them has.

A name is a path, such as `messages[user].content[image].source`. Brackets hold the `type` or `role` of one variant.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import Annotated, ForwardRef, Literal, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict

from harness.replay.live.equivalents import plain

_DATE = re.compile(r"_\d{8}$|_\d{4}_\d\d_\d\d$")


def unsent(shapes, values, path=""):
    """`shapes` are the types that one place may have, and `values` all that was sent there."""
    objects = [one for value in values for one in (value if isinstance(value, list) else [value])]
    objects = [{plain((name,))[0]: inner for name, inner in one.items()} for one in objects if isinstance(one, dict)]
    variants = _variants(shapes)
    for tag, fields in variants.items():
        own = [one for one in objects if len(variants) == 1 or _tag_of(one, variants) == tag]
        place = f"{path}[{tag}]" if tag and len(variants) > 1 else path
        if not own and place != path:
            yield place
            continue
        for name, inner in fields.items():
            sent = [value for one in own if (value := one.get(plain((name,))[0])) is not None]
            below = f"{place}.{name}".lstrip(".")
            yield from unsent(inner, sent, below) if sent else [below]


def covers(excuse, name):
    """An excuse covers its subtree. `*` stands for any text, and `{a,b}` for either; each choice is an excuse."""
    return bool(re.match(re.escape(excuse).replace(r"\*", ".*") + r"($|[.\[])", name))


def spelt_out(excuses):
    for excuse in excuses.split():
        if choice := re.search(r"\{([^{}]*)\}", excuse):
            for one in choice[1].split(","):
                yield from spelt_out(excuse.replace(choice[0], one, 1))
        else:
            yield excuse


def mismatches(names, reasons):
    """The names that no excuse covers, and the excuses that cover no name."""
    names, excuses = set(names), [excuse for text in reasons.values() for excuse in spelt_out(text)]
    found = {
        "neither sent nor excused": sorted(name for name in names if not any(covers(one, name) for one in excuses)),
        "excused needlessly": [excuse for excuse in excuses if not any(covers(excuse, name) for name in names)],
    }
    return {what: entries for what, entries in found.items() if entries}


def _variants(shapes):
    """The types of each field, by the tag of the object that has it."""
    variants = defaultdict(lambda: defaultdict(list))
    for fields in (fields for shape in shapes for fields in _objects_in(shape)):
        tags = _literals(fields.get("type")) or _literals(fields.get("role")) or [""]
        for name, inner in fields.items():
            # The versions of a hosted tool count as one.
            variants[_DATE.sub("", tags[0])][name].append(inner)
    return variants


def _tag_of(sent, variants):
    kind = _DATE.sub("", str(sent.get("type")))
    return next((tag for tag in (kind, sent.get("role")) if tag in variants), _untagged(sent, variants))


def _untagged(sent, variants):
    """A message of Responses and a tool of Messages may leave their type out."""
    return next((tag for tag in ("message", "custom") if tag in variants and "type" not in sent), "")


def _objects_in(shape):
    if is_typeddict(shape):
        yield get_type_hints(shape, vars(sys.modules[shape.__module__]))
    elif hasattr(shape, "model_fields"):
        yield {name: field.annotation for name, field in shape.model_fields.items()}
    elif hasattr(shape, "__value__"):
        yield from _objects_in(shape.__value__)
    elif get_origin(shape) not in (Literal, dict, Mapping):
        assert not isinstance(shape, ForwardRef | str), f"{shape} is not resolved"
        for inner in get_args(shape)[: 1 if get_origin(shape) is Annotated else None]:
            yield from _objects_in(inner)


def _literals(shape):
    if get_origin(shape) is Literal:
        return list(get_args(shape))
    return [value for inner in get_args(shape) for value in _literals(inner)]
