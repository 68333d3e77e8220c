import pytest

from harness.documents.builder import read_document
from tests.corpus.documents import NATIVE, changed

REFUSED = [
    (
        "id: story",
        "+\n  id: again",
        '6:3: duplicate key "id", first on line 5 (remove one, or start a new list entry with "- ")',
    ),
    (
        "role: user",
        '+, "role": tool',
        '9:20: duplicate key "role", first on line 9 (remove one, or start a new list entry with "- ")',
    ),
    (
        "id: story",
        "&k +\n  *k : again",
        '6:3: duplicate key "id", first on line 5 (remove one, or start a new list entry with "- ")',
    ),
    (
        "id: story",
        "<<: {mode: apply}\n  +\n  <<: {scope: session}",
        '7:3: duplicate key "<<", first on line 5 (merge several mappings with <<: [*first, *second])',
    ),
    (
        "id: story",
        "+\n  <<:\n    mode: apply\n    mode: bypass",
        '8:5: duplicate key "mode", first on line 7 (remove one, or start a new list entry with "- ")',
    ),
    (
        "id: story",
        "<<: {id: a}\n  +\n  id: b",
        '7:3: duplicate key "id", first on line 6 (remove one, or start a new list entry with "- ")',
    ),
    ("id: story", "+\n  <<: 3", '6:3: "<<" takes a mapping, or a list of mappings'),
    ("id: story", "+\n  7: x", "6:3: a key must be a string (quote it)"),
    ("id: story", "+\n  [a]: x", '6:3: a key must be a string (quote text that starts with "{" or "[")'),
    ("0.9", "0,9", "10:23: a key must be a string (quote it; if this is part of a number, write that without a comma)"),
    ("Hello", "!env HOME", '9:26: the tag !env is not allowed (quote text that starts with "!")'),
    ("Hello", "!!binary aGk=", '9:26: the tag !!binary is not allowed (quote text that starts with "!")'),
    ("Hello", "!!int x", "9:26: the value does not fit its tag !!int"),
    ("{}", "!!set {}", '3:17: the tag !!set is not allowed (quote text that starts with "!")'),
    ("Hello", "&a [*a]", "9:30: the alias *a is recursive: it lies inside its own anchor"),
    ("Hello", "*a", '9:26: the alias *a has no anchor (write &a above it, or quote text that starts with "*")'),
    ("0.9", ".nan", "10:21: .nan is not a finite number (NaN and infinity are not allowed)"),
    ("0.9", "-.inf", "10:21: -.inf is not a finite number (NaN and infinity are not allowed)"),
    ("0.9", "1e999", "10:21: 1e999 is not a finite number (NaN and infinity are not allowed)"),
    (
        "0.9",
        "010",
        "10:21: the number 010 has a leading zero, which parsers read differently (drop the zero, or "
        "quote it if it is text)",
    ),
    (
        "0.9",
        "9223372036854775808",
        "10:21: the number 9223372036854775808 does not fit in 64 bits (quote it if it is text)",
    ),
    ("baseline}\n", "+---\n", '12:1: a second document starts here (remove the "---", or split the file)'),
    ("role:", "?role:", '9:8: parsers disagree on text that starts with "?" inside brackets (quote it)'),
    ("Nothing real.", "?a", '2:20: parsers disagree on text that starts with "?" inside brackets (quote it)'),
    (
        "Hello",
        "&a:b c",
        "9:28: invalid YAML: did not find expected ',' or '}' (an anchor takes letters, digits, \"-\" and "
        '"_", then a space)',
    ),
    ("Hello", "!%C0%80 c", "9:26: a tag has an invalid escape"),
    (
        "Hello",
        "a\x07",
        "9:27: the control character U+0007 is not allowed (remove it, or write it as an escape inside double quotes)",
    ),
    (
        "Hello",
        "a\u2028b",
        "9:27: U+2028 is a line break to some parsers and text to others (remove it, or write \\u2028 "
        "inside double quotes)",
    ),
]

SYNTAX_ERRORS = [
    (
        "schema_version:",
        "+\xa0",
        "2:17: invalid YAML: mapping values are not allowed in this context "
        "(line 1 has a no-break space after its colon)",
    ),
    (
        "  steps",
        "\tsteps",
        "6:1: invalid YAML: found a tab character that violates indentation while scanning a plain "
        "scalar from line 5 (indent with spaces, not tabs)",
    ),
    (
        "    scores",
        "   scores",
        "10:4: invalid YAML: did not find expected key while parsing a block mapping from line 5 (check "
        "the indentation)",
    ),
    (
        "story",
        "note: this",
        "5:11: invalid YAML: mapping values are not allowed in this context (put the text in quotes)",
    ),
    ("story", "@home", "5:7: invalid YAML: found character that cannot start any token (put the text in quotes)"),
    (
        "story",
        "'it's'",
        "5:11: invalid YAML: did not find expected key (quote the whole text, with the other kind of quote)",
    ),
    (
        "story",
        '"C:\\data"',
        "5:10: invalid YAML: found unknown escape character (inside double quotes a backslash starts an "
        "escape; use single quotes)",
    ),
    (
        "story",
        '"open',
        "12:1: invalid YAML: found unexpected end of stream while scanning a quoted scalar from line 5 "
        "(close the quote)",
    ),
    (
        "story",
        "“a: b”",
        "5:9: invalid YAML: mapping values are not allowed in this context (curly quotes do not quote "
        "in YAML; use straight ones)",
    ),
    (
        "Hello",
        "see #1",
        "10:5: invalid YAML: did not find expected ',' or '}' while parsing a flow mapping from line 9 "
        '(a "#" after a space starts a comment; put the text in quotes)',
    ),
    (
        "0.1}",
        "0.1",
        "11:13: invalid YAML: did not find expected ',' or '}' while parsing a flow mapping from line "
        "10 (close the bracket, and quote text that holds brackets, commas or colons)",
    ),
    (
        "models: ",
        "models ",
        "3:18: invalid YAML: did not find expected key while parsing a block mapping from line 1 (a key "
        "needs a colon and a space after it)",
    ),
    (
        "schema_version",
        "```yaml\n+",
        "1:1: invalid YAML: found character that cannot start any token (remove the Markdown fence)",
    ),
    (
        "scenarios",
        "<<<<<<< HEAD\n+",
        "5:1: invalid YAML: could not find expected ':' while scanning a simple key from line 4 "
        "(resolve the merge conflict)",
    ),
    (
        "models: {small: {}, large: {}}",
        "models:\xa0x",
        "4:1: invalid YAML: could not find expected ':' while scanning a simple key from line 3 (the "
        "line has a no-break space; use ordinary spaces)",
    ),
]


@pytest.mark.parametrize(("old", "new", "problem"), REFUSED + SYNTAX_ERRORS)
def test_refused(problems, old, new, problem):
    assert problems(changed(NATIVE, old, new)) == [problem]


@pytest.mark.parametrize("text", ["", "\ufeff", "# only a comment\n", "---\n"])
def test_empty_file(problems, text):
    assert problems(text) == ["1:1: the file is empty"]


def test_anchor_name_that_libyaml_cuts_short(problems):
    assert problems("a: &a:b c") == [
        '1:4: parsers disagree on an anchor or alias name that runs into ":" '
        '(use letters, digits, "-" and "_", then a space)'
    ]


def test_duplicate_is_reported_beside_a_later_syntax_error(problems):
    assert [line.partition(" (")[0] for line in problems("a: {b: 1}\nb: 1\nc: b\nb: 2\nd: @")] == [
        '4:1: duplicate key "b", first on line 2',
        "5:4: invalid YAML: found character that cannot start any token",
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, on, 12:30, 2026-01-02, 1_000, why?]", ["no", "on", "12:30", "2026-01-02", "1_000", "why?"]),
        ("[true, FALSE, ~, 0, -3, 0o17, 0x1F, 1e3, .5]", [True, False, None, 0, -3, 15, 31, 1000.0, 0.5]),
        ("[1, '1', !!str 1, !!float 1, '010']", [1, "1", "1", 1.0, "010"]),
        ("--- # one document\n[&a x, *a, &a y, *a]\n...\n", ["x", "x", "y", "y"]),
        ("{a: 1, <<: [{a: 2, b: 2}, {b: 3, c: 3}]}", {"a": 1, "b": 2, "c": 3}),
        ("[&m {a: 1}, {<<: *m, a: 2}, *m]", [{"a": 1}, {"a": 2}, {"a": 1}]),
        ("{'<<': 1}", {"<<": 1}),
    ],
)
def test_read_as(text, value):
    # By repr, because 1 == 1.0 == True.
    assert repr(read_document(text.encode())[:3]) == repr((value, [], True))
