"""Reports for the tests of every rendering: one that fails, one with hostile text, and one of any size."""

import json

from msgspec.structs import replace

from tests.support import TOOL_LOOP, replayed, write

FAILING = TOOL_LOOP.replace("{model: small, category: blocked", "{model: large, category: blocked")

# What an author writes, and how it reads where that differs.
_AS_WRITTEN = [
    "<script>document.title='run'</script>",
    "\"'><img src=x onerror=print> &amp;",
    "a]]>b",
    "a|b\\|c",
    "[bold]a[/bold] **b** _c_",
    "`a`` ```b`",
    "@mention #1 :smile:",
    "[a](https://example.com) ![b](c) www.example.com",
    "50%0A,line=9::a",
]
TEXTS = {
    **{text: text for text in _AS_WRITTEN},
    "\x1b[31ma\x9b\u202e": r"\x1b[31ma\x9b\u202e",
    "a\0b\uffff": r"a\x00b\uffff",
    "a\n::error::b\r::error::c": r"a\n::error::b\r::error::c",
}


def corpus_of(text):
    """A corpus whose one step fails, with `text` as its ids, its model's name and its missing coverage."""
    step = {
        "id": text,
        "append_messages": [{"role": "user", "text": "Hello."}],
        "scores": {text: 0.9, "other": 0.1},
        "expected": {"model": "other", "category": "baseline"},
    }
    document = {
        "schema_version": "routing-harness.v2",
        "missing_coverage": [text],
        "models": {name: {"vendor": "acme", "quality": 0.5} for name in (text, "other")},
        "scenarios": [{"id": text, "steps": [step]}],
    }
    return json.dumps(document)


def report_of(folder, corpus):
    return replayed(write(folder, corpus))


def with_failed_steps(report, count, name="step"):
    """A report of FAILING, with its failed step `count` times over."""
    return replace(report, rows=tuple(replace(report.rows[1], step=f"{name}-{n}") for n in range(count)))
