import json

import pytest
from jsonschema import Draft202012Validator

from harness._files import shipped
from harness.schemas import generated

GENERATED = generated()


def test_the_published_schemas_match_the_types():
    published = {path.name: json.loads(path.read_bytes()) for path in shipped("schemas").iterdir()}
    assert published == {name: json.loads(content) for name, content in GENERATED.items()}, "run `make schemas`"


@pytest.mark.parametrize("name", GENERATED)
def test_each_is_a_valid_schema(name):
    assert list(Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(json.loads(GENERATED[name]))) == []


@pytest.mark.parametrize("name", ["corpus.schema.json", "report.schema.json"])
def test_every_field_is_described(name):
    bare = [
        f"{title}.{field}"
        for title, definition in json.loads(GENERATED[name])["$defs"].items()
        for field, schema in definition["properties"].items()
        if not schema.get("description")
    ]
    assert bare == []
