import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from harness.schemas import generated
from harness.support.files import shipped
from tests.support import TOOL_LOOP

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


@pytest.mark.parametrize("field", ["append_messages", "model"])
def test_the_corpus_schema_knows_what_a_turn_cannot_do_without(field):
    validator, corpus = Draft202012Validator(json.loads(GENERATED["corpus.schema.json"])), yaml.safe_load(TOOL_LOOP)
    assert validator.is_valid(corpus)
    step = corpus["scenarios"][0]["steps"][0]
    del (step if field in step else step["expected"])[field]
    assert not validator.is_valid(corpus)
