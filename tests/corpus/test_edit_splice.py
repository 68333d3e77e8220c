import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.corpus.edit_splice import spliced
from harness.documents.builder import read_document


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("e:\n    a: 1  # why\n\n# next\nz: 1\n", "e:\n    a: 1  # why\n    k: v\n\n# next\nz: 1\n"),
        ("z: 1\ne:\r\n  a: 1\r\n", "z: 1\ne:\r\n  a: 1\r\n  k: v\r\n"),
        ("e:\r  a: 1", "e:\r  a: 1\r  k: v"),
        ("e:\n  a:\nz: 1\n", "e:\n  a:\n  k: v\nz: 1\n"),
        ("e:\n  a: |+\n    text\n\nz: 1\n", "e:\n  a: |+\n    text\n\n  k: v\nz: 1\n"),
        ("e:\n  b: 1\n  a: |\n    text", "e:\n  b: 1\n  k: v\n  a: |\n    text"),
        ("{é😀: 1, e: { a: 1 }} # }", "{é😀: 1, e: { a: 1, k: v }} # }"),
        ("\ufeffe: {a: 1,}", "\ufeffe: {a: 1, k: v,}"),
        ("e: {}", "e: {k: v}"),
        ("e: {\n  a: 1 # one, two\n }", "e: {\n  a: 1, # one, two\n  k: v\n }"),
        ("e: {\n  a: 1,\n  b: 2, # two\n }", "e: {\n  a: 1,\n  b: 2, # two\n  k: v,\n }"),
        ("e: {a: 1,\n    b: 2}", "e: {a: 1,\n    b: 2,\n    k: v}"),
        (f"e: {{a: {'x' * 110}}}", f"e: {{a: {'x' * 110},\n    k: v}}"),
        ('{"e": {"a": 1}}', '{"e": {"a": 1, "k": "v"}}'),
    ],
)
def test_an_entry_takes_the_style_of_its_mapping(before, after):
    assert spliced(before.encode(), {("e",): {"k": "v"}}) == after


def test_a_nested_block_is_indented_like_its_parent():
    assert spliced(b"e:\n    a: 1\n", {("e",): {"g": {"x": [1, 2]}}}) == "e:\n    a: 1\n    g:\n        x: [1, 2]\n"


TRAPS = ["", "no", "Y", "null", "~", "010", "1e3", "1_0", "12:30", "2020-01-01", "a: b", "a #b", "<<", "=", "\x85😀"]
SCALARS = st.sampled_from([*TRAPS, 1e-7, 1e22, None, True, 3]) | st.text(max_size=30)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(TRAPS), inner), max_leaves=8
)
STYLES = [
    "e:\n  a: x #\n  g:\n     b: x #\n",
    "e: &e\n  g: {b: x} #\n  a: >-\n    x\n",
    "e:\n a: 'x'\n g:\n  b: |-\n   x\n",
    "e: {a: x, g: {b: x}} #\n",
    "e: !!map {a: x, #\n  g: {b: x,},}\n",
    "e: {\n  a: x, #\n  g: {b: x} #\n  }\n",
    "e: {\n  a: x,\n  g: {\n    b: x, #\n   }, #\n  }\n",
    "e:\n  <<: {a: x}\n  ? g\n  : {b: x\n    , }\n",
]


@settings(max_examples=200)
@given(st.sampled_from(STYLES), st.sampled_from(["", "z: 1\n"]), st.booleans(), VALUES, VALUES, st.data())
def test_any_style_gains_the_values_and_loses_no_character(style, rest, final_break, outer, inner, data):
    *lines, last = f"t: é😀\n{style}{rest}".replace("#", "# 😀, }").splitlines()
    endings = st.sampled_from(["\n", "\r\n", "\r"])
    before = "".join(line + data.draw(endings) for line in lines) + last + "\n" * final_break
    after = spliced(before.encode(), {("e",): {"k": outer, "l": 1}, ("e", "g"): {"k": inner}})
    wanted = {**yaml.safe_load(before), "e": {"a": "x", "g": {"b": "x", "k": inner}, "k": outer, "l": 1}}
    ours = read_document(after.encode())
    assert not ours.problems
    for value in (ours.value, yaml.safe_load(after)):
        assert json.dumps(value, sort_keys=True) == json.dumps(wanted, sort_keys=True)
    remaining = iter(after)
    assert all(character in remaining for character in before)
