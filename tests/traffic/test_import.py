"""The recordings become a corpus that passes, with nothing of theirs in it."""

import json
import re

import pytest

from harness.captures.privacy import Placeholders
from harness.policy import read_body
from harness.providers.apis import parts_of
from harness.replay.reading import read_parts
from tests.support import cli, run
from tests.traffic.recordings import CASSETTES, every_cassette, exchanges


@pytest.mark.parametrize("options", [(), ("--keep-text",)])
def test_all_of_them_together_pass(options, tmp_path):
    result = cli("import", *CASSETTES, "--output", tmp_path / "all.yaml", *options)
    assert set(re.findall(r"^Skipped .*?: (.*) \(", result.stdout, re.MULTILINE)) == {
        "not a request to one of the four APIs"
    }
    # One client hands a tool loop to another vendor on purpose.
    assert set(re.findall(r"^Incident: .*/(\w+)\.yaml", result.stdout, re.MULTILINE)) == {
        "live_fallback_failover_capability_load_and_recovery"
    }
    ran, report = run(tmp_path / "all.yaml", tmp_path)
    assert ran.exit_code == 0
    assert len(report["rows"]) == sum(len(exchanges(cassette)) for cassette in CASSETTES)


def as_read(api, body):
    facts, parts = read_body(api, body), parts_of(api, body)
    reading = read_parts(parts)
    return (
        (facts.tail, facts.assistant_turns, facts.server_state, len(facts.reasoning), len(facts.unanswered_calls)),
        (reading.ending, reading.is_running, len(reading.held), len(reading.files), [part.kind for part in parts]),
    )


@every_cassette
def test_placeholders_change_no_reading_and_keep_no_text(cassette):
    for exchange in exchanges(cassette):
        scrubbed = Placeholders().request(exchange.body, read_body(exchange.api, exchange.body).stored_ids)
        assert as_read(exchange.api, scrubbed) == as_read(exchange.api, exchange.body)
        written = json.dumps(scrubbed)
        originals = [text for part in parts_of(exchange.api, exchange.body) for text in (part.token, part.id)]
        originals += [part.text for part in parts_of(exchange.api, exchange.body) if " " in part.text]
        assert [text for text in originals if len(text) > 12 and text in written] == []
