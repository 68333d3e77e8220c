"""Turns any scenarios into a corpus file that loads as they are."""

import io
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import NODEFAULT, Struct, structs
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from harness.corpus import native
from harness.corpus.model import Scenario

_PLAIN = re.compile(r"[A-Za-z][\w .-]*", re.ASCII)
_MAX_FLOW_LENGTH = 100
"""A collection whose text is about this short goes on one line."""


def corpus_text(scenarios: Sequence[Scenario], missing_coverage: Sequence[str]) -> bytes:
    """A file has one table of models, so the scenarios must agree on those that they share."""
    file = native.File(
        missing_coverage=tuple(missing_coverage),
        models={name: model for scenario in scenarios for name, model in scenario.config.models.items()},
        roles={name: role for scenario in scenarios for name, role in scenario.config.roles.items()},
        scenarios=tuple(map(native.entry_of, scenarios)),  # type: ignore[arg-type]  # It types only scripted ones.
    )
    yaml = YAML()
    text = io.BytesIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = sys.maxsize
    yaml.dump(_styled(_plain(file))[0], text)
    return text.getvalue()


def _plain(value: Any) -> Any:
    """The value as dicts and lists, without the fields that have their default."""
    if isinstance(value, Struct):
        config = value.__struct_config__
        defaults = _defaults(type(value))
        tag = {config.tag_field: config.tag} if config.tag not in (None, native.DEFAULT_KIND, "live") else {}
        return tag | {name: _plain(inner) for name, inner in structs.asdict(value).items() if inner != defaults[name]}
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    return [_plain(inner) for inner in value] if isinstance(value, list | tuple) else value


@cache
def _defaults(kind: type[Struct]) -> dict[str, object]:
    return {
        field.name: field.default if field.default_factory is NODEFAULT else field.default_factory()
        for field in structs.fields(kind)
    }


def _styled(value: Any) -> tuple[Any, int]:
    """The value with its YAML styles set, and about how long it would be on one line."""
    if not isinstance(value, dict | list):
        return _scalar(value), len(str(value))
    parts = [_styled(inner) for inner in (value.values() if isinstance(value, dict) else value)]
    inner = [part for part, _ in parts]
    length = sum(part_length + 2 for _, part_length in parts)
    styled: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        styled = CommentedMap(zip(map(_scalar, value), inner, strict=True))
        length += sum(len(name) + 2 for name in value)
    else:
        styled = CommentedSeq(inner)
    if length <= _MAX_FLOW_LENGTH:
        styled.fa.set_flow_style()
    return styled, length


def _scalar(value: Any) -> Any:
    """ruamel.yaml leaves some text bare that other parsers read differently, such as a leading question mark."""
    return DoubleQuotedScalarString(value) if isinstance(value, str) and not _PLAIN.fullmatch(value) else value
