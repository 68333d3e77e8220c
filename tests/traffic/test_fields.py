"""What real clients were recorded sending is sent by a shipped scenario too, or is excused with a reason."""

import re
from functools import cache

import pytest

from harness.providers.apis import APIS
from harness.replay.live.fields import leaves_of
from tests.live_fields.excuses import OF_THE_RECORDINGS
from tests.live_fields.sent import bodies
from tests.live_fields.walk import mismatches
from tests.traffic.recordings import CASSETTES, exchanges

SCHEMAS = ("schema", "input_schema", "parameters", "parameters_json_schema", "response_schema", "response_json_schema")
OF_A_TOOL = ("input", "args", "arguments", "response")
"""Below the top, these hold a tool's own data."""
BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
DATA = ("default", "const", "enum", "examples", "example", "mapping")


@cache
def recorded(api):
    return [one.body for cassette in CASSETTES for one in exchanges(cassette) if one.api == api and one.status == 200]


def snake(name):
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def fields_in(sent):
    """Each path, with all that lead to it."""
    found = set()
    for leaf in leaves_of(sent):
        path = tuple(map(snake, leaf.path))
        ends = (place + 1 for place, name in enumerate(path) if name in SCHEMAS or (place and name in OF_A_TOOL))
        found |= {path[: length + 1] for length in range(next(ends, len(path)))}
    return found


def keywords_in(value, *, is_schema=False):
    if isinstance(value, list):
        for inner in value:
            yield from keywords_in(inner, is_schema=is_schema)
    elif isinstance(value, dict):
        for name, inner in value.items():
            if not is_schema:
                yield from keywords_in(inner, is_schema=snake(name) in SCHEMAS)
                continue
            yield snake(name)
            if name not in DATA:
                yield from keywords_in(list(inner.values()) if name in BY_NAME else inner, is_schema=True)


@pytest.mark.parametrize("api", APIS)
def test_each_field_is_sent_or_excused(api):
    unsent = fields_in(recorded(api)) - fields_in(bodies()[api])
    outermost = [".".join(path) for path in unsent if path[:-1] not in unsent]
    assert mismatches(outermost, OF_THE_RECORDINGS[api]) == {}


@pytest.mark.parametrize("api", APIS)
def test_each_keyword_of_a_schema_is_sent(api):
    keywords = set(keywords_in(recorded(api)))
    assert "properties" in keywords
    assert keywords - set(keywords_in(bodies()[api])) == set()
