"""A capture repeats the whole history in every request, and memory follows only what is distinct."""

import gzip
import json
import tracemalloc

import pytest
import yaml

from harness.captures.corpus import import_captures
from tests.captures.traffic import FORMATS, cassette, har, interactions_of, json_lines, pretty
from tests.support import write

pytestmark = pytest.mark.long


def conversation(turns, text):
    history = [{"role": "user", "content": text}]
    for turn in range(turns):
        reply = {"role": "assistant", "content": f"Answer {turn}"}
        request = {"model": "east", "messages": history}
        response = {"choices": [{"message": reply}]}
        yield {"url": "/v1/chat/completions", "headers": {}, "request": request, "status": 200, "response": response}
        history = [*history, reply, {"role": "user", "content": f"Question {turn}"}]


def peak_of(path, **options):
    tracemalloc.start()
    try:
        (scenario,) = import_captures([path], "long", **options).scenarios
        return tracemalloc.get_traced_memory()[1], len(scenario.steps)
    finally:
        tracemalloc.stop()


def fast_yaml(document):
    return yaml.dump(document, Dumper=yaml.CSafeDumper)


def parallel_lists(log):
    return fast_yaml({f"{side}s": [one[side] for one in interactions_of(log)] for side in ("request", "response")})


KINDS = {
    "JSON Lines": json_lines,
    "gzip": lambda log: gzip.compress(json_lines(log).encode()),
    "UTF-16": lambda log: json_lines(log).encode("utf-16"),
    "pretty JSON": pretty,
    "a JSON list on one line": json.dumps,
    "HAR": har,
    "cassette": lambda log: cassette(log, dump=fast_yaml),
    "cassette in JSON": FORMATS["cassette in JSON"],
    "LangChain's cassette": parallel_lists,
}


@pytest.mark.parametrize("save", KINDS.values(), ids=KINDS)
def test_a_capture_is_never_held_whole(save, tmp_path):
    text = "Some words. " * 10_000
    peak, steps = peak_of(write(tmp_path, save(list(conversation(40, text))), "capture"))
    assert steps == 40
    assert peak < steps * len(text) * 0.75


@pytest.mark.parametrize("keeps_text", [False, True])
def test_an_entry_that_requests_repeat_is_held_once(keeps_text, tmp_path):
    """The requests have `steps**2` entries, and each that is not shared takes over 200 bytes."""
    path = write(tmp_path, json_lines(conversation(120, "Hello")), "capture")
    peak, steps = peak_of(path, keeps_text=keeps_text)
    assert steps == 120
    assert peak < 200 * steps**2
