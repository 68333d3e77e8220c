import json
from pathlib import Path

import msgspec
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from harness.corpus.formats import FORMATS
from harness.corpus.load import read_file
from harness.documents.builder import read_document
from harness.policy import PolicyError
from harness.support.files import shipped
from harness.support.problems import InvalidInputError
from tests.corpus.documents import NATIVE, VLLM_GATE, VLLM_VERDICT, changed, vllm

PUBLISHED = Draft202012Validator(json.loads((shipped("schemas") / "corpus.schema.json").read_bytes()))
GATED = changed(vllm(2), "id: story", f"+\n  progress_gate: {VLLM_GATE}")
CORPORA = [
    changed(NATIVE, "id: story", "+\n  tuning: {switch_margin: 0}\n  progress_gate: {calibration_id: a@1}"),
    vllm(1),
    changed(GATED, "reason: new", f"+\n      gate: {VLLM_VERDICT}"),
]
SPLINTERS = [*"[]{}:,-?&*!|>'\"#%\t\r\n\0\ufeff", "", "<<: ", "&a ", "*step", "*said", "\n---\n", "!%C0", "? ", "010"]
# No whole float: JSON Schema takes 1.0 for an integer, and the loader does not.
REPLACEMENTS = [None, True, -1, 0, 1, 300, 0.5, 1.5, "", "x", "observe", [], ["x"], {}, {"x": 1}]


def assert_loads_or_is_refused_with_positions(data):
    try:
        file, problems = read_file(Path("c.yaml"), data, "c.yaml")
        assert problems or file.scenarios
    except InvalidInputError as error:
        (problems,) = error.problems.values()
    for (line, column), message, _ in problems:
        assert 1 <= line <= data.count(b"\n") + data.count(b"\r") + 2
        assert column >= 1
        assert message


@given(st.binary() | st.lists(st.sampled_from([*SPLINTERS, "a", " "])).map("".join).map(str.encode))
@settings(max_examples=200)
def test_arbitrary_bytes(data):
    assert_loads_or_is_refused_with_positions(data)


@given(st.sampled_from(CORPORA), st.randoms(use_true_random=True))
def test_mutated_corpora(text, random):
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(text))
        text = text[:start] + random.choice(SPLINTERS) + text[start + random.randrange(8) :]
    assert_loads_or_is_refused_with_positions(text.encode())


WORDS = st.text(" \n'\"#:-,&*[{a\xe9\U0001f600", max_size=6) | st.sampled_from(["true", "null", "1", "<<", "no"])
DATA = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(DATA, st.booleans())
def test_builder_agrees_with_a_reference_parser(value, flow):
    # A collection that is there twice is written with an alias.
    text = yaml.safe_dump([value, value], default_flow_style=flow, allow_unicode=True)
    document = read_document(text.encode())
    assert document.problems == []
    assert repr(document.value) == repr(YAML(typ="safe", pure=True).load(text))


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def fits_the_types(document):
    format_ = FORMATS[document["schema_version"]]
    try:
        scenarios = document.get("scenarios")
        entries = [format_.entry(entry) for entry in scenarios] if isinstance(scenarios, list) else scenarios
        msgspec.convert({**document, "scenarios": entries}, format_.file_type)
    except msgspec.ValidationError as error:
        # The schema cannot state the rules between the gate's settings.
        return isinstance(error.__cause__, PolicyError)
    return True


@given(st.sampled_from(CORPORA), st.randoms(use_true_random=True))
@settings(max_examples=200)
def test_loader_agrees_with_the_published_schema(text, random):
    document = read_document(text.encode()).value
    del document["scenarios"][1:]
    container, key = random.choice([slot for slot in slots(document) if slot[1] != "schema_version"])
    edit = random.choice(["replace", "replace", "remove", "add"])
    if edit == "remove":
        del container[key]
    else:
        container["extra" if edit == "add" and isinstance(container, dict) else key] = random.choice(REPLACEMENTS)
    valid = PUBLISHED.is_valid(document)
    _, problems = read_file(Path("c.yaml"), json.dumps(document).encode(), "c.yaml")
    # The schema also states that a turn needs one of two fields, which the loader checks after the types.
    is_native = str(document.get("schema_version")).startswith("routing-harness.")
    lacks_both = edit == "remove" and key in ("append_messages", "model") and is_native
    assert (fits_the_types(document) and not lacks_both) == valid
    assert valid or [problem for problem in problems if not problem.message.startswith("this format needs every")]
