"""Builds, from an SDK's types, the smallest value that reaches each of their fields."""

from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Required, Union, get_args, get_origin

from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

FILLER = "filler"


class Sample(NamedTuple):
    path: str
    """Names each field, and in brackets the `type` of each object that has one. `*` is any key of a map."""
    value: Any


def samples(kind, leaf, path="", within=()):
    """One for each string in the type, which holds `leaf`, and one for each literal."""
    for choice in _choices(kind):
        if get_origin(choice) is Literal:
            yield from (Sample(f"{path}={word}", word) for word in get_args(choice))
        elif choice in (str, bytes):
            yield Sample(path, leaf)
        elif _is_list(choice):
            yield from (Sample(at, [one]) for at, one in samples(get_args(choice)[0], leaf, path, within))
        elif get_origin(choice) in (dict, Mapping):
            found = samples(get_args(choice)[1], leaf, f"{path}.*", within)
            yield from (Sample(at, {FILLER: one}) for at, one in found)
        elif _is_object(choice) and choice not in within:
            fields, base = _fields(choice), _smallest(choice)
            if "type" in fields and isinstance(tag := _smallest(fields["type"][0]), str) and tag != FILLER:
                base, here = {**base, "type": tag}, f"{path}[{tag}]"
            else:
                here = path
            for name, (inner, _) in fields.items():
                found = samples(inner, leaf, f"{here}.{name}", (*within, choice))
                yield from (Sample(at, {**base, name: one}) for at, one in found)


def _choices(kind):
    origin = get_origin(kind)
    if origin in (Annotated, Required, NotRequired):
        return _choices(get_args(kind)[0])
    if origin in (Union, UnionType):
        return [choice for member in get_args(kind) for choice in _choices(member)]
    return [] if kind is NoneType else [kind]


def _is_list(kind):
    origin = get_origin(kind)
    return isinstance(origin, type) and issubclass(origin, Iterable) and not issubclass(origin, Mapping)


def _is_object(kind):
    return is_typeddict(kind) or (get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel))


_known_fields = {}


def _fields(kind):
    """By its name on the wire, each field's type and whether it is required."""
    if kind not in _known_fields:
        if is_typeddict(kind):
            hints = get_type_hints(kind, include_extras=True)
            _known_fields[kind] = {name: (hint, get_origin(hint) is Required) for name, hint in hints.items()}
        else:
            kind.model_rebuild()
            fields = kind.model_fields.items()
            _known_fields[kind] = {
                one.alias or name: (one.annotation, one.is_required() or name == "role") for name, one in fields
            }
    return _known_fields[kind]


def _smallest(kind):
    choice = next(iter(_choices(kind)), None)
    if get_origin(choice) is Literal:
        return get_args(choice)[0]
    if _is_list(choice):
        return []
    if _is_object(choice):
        return {name: _smallest(inner) for name, (inner, is_required) in _fields(choice).items() if is_required}
    return {str: FILLER, int: 1, float: 1.0, bool: False}.get(choice, {})
