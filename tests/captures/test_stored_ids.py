"""The policy finds the same stored state in an imported request as in the real one."""

import json

import pytest

from harness.captures.privacy import Placeholders, Scrubber
from harness.policy import read_body
from tests.policy.wire.bodies import ANTHROPIC, GEMINI, RESPONSES, body
from tests.policy.wire.test_sdk_types import LEAF, REQUESTS
from tests.policy.wire.test_stored_ids import FILE, NO_IDS, UNTYPED, in_snake_case, requests

OTHERS = {
    **{name: (api, body(api, *items, **fields)) for name, (api, items, fields, _) in UNTYPED.items()},
    **{name: (api, body(api, **fields)) for name, (api, fields) in NO_IDS.items()},
    "a credit that may be lost": (
        ANTHROPIC,
        body(ANTHROPIC, fallback_credit_token={"token": "abc", "mode": "best_effort"}),
    ),
    "a skill that is mislabelled": (
        ANTHROPIC,
        body(ANTHROPIC, container={"skills": [{"type": "anthropic", "skill_id": "skill_1"}]}),
    ),
}
both_scrubbers = pytest.mark.parametrize("scrubber", [Placeholders, Scrubber])


def scrubbed(scrubber, api, sent):
    return scrubber().request(sent, read_body(api, sent).stored_ids)


def state_in(api, sent):
    facts = read_body(api, sent)
    return facts.server_state, len(facts.stored_ids), len(set(facts.stored_ids)), len(facts.uploads)


@both_scrubbers
@pytest.mark.parametrize("api", REQUESTS)
def test_every_id_that_the_sdks_can_send_is_kept(api, scrubber):
    bodies = list(requests(api).items())
    if api == GEMINI:
        bodies += [(path, in_snake_case(sent)) for path, sent in bodies]
    assert any(read_body(api, sent).stored_ids for _, sent in bodies)
    assert [path for path, sent in bodies if state_in(api, scrubbed(scrubber, api, sent)) != state_in(api, sent)] == []


@pytest.mark.parametrize("api", REQUESTS)
def test_an_id_becomes_a_placeholder_where_the_sdk_put_it(api):
    texts = {path: json.dumps(scrubbed(Placeholders, api, sent)) for path, sent in requests(api).items()}
    assert [path for path, text in texts.items() if LEAF in text] == []
    assert [path for path, text in texts.items() if '"field-' in text and ".variables.*" not in path] == []


@both_scrubbers
@pytest.mark.parametrize(("api", "sent"), OTHERS.values(), ids=OTHERS)
def test_an_id_stays_one_and_nothing_else_becomes_one(api, sent, scrubber):
    assert state_in(api, scrubbed(scrubber, api, sent)) == state_in(api, sent)


def test_nothing_private_is_kept_on_the_way_to_an_id():
    variables = {"PRIVATE": FILE | {"filename": "PRIVATE"}, "type": "PRIVATE", "input": FILE | {"file_id": "file_2"}}
    sent = body(RESPONSES, prompt={"variables": variables}, metadata={"PRIVATE": "file_1"})
    kept = scrubbed(Placeholders, RESPONSES, sent)
    assert "PRIVATE" not in json.dumps(kept)
    assert len(read_body(RESPONSES, kept).uploads) == 2


def test_a_secret_s_name_is_replaced_even_with_the_text():
    tool = {"googleMaps": {"authConfig": {"apiKeyConfig": {"apiKeySecret": "PRIVATE", "apiKeyString": "PRIVATE"}}}}
    kept = scrubbed(Scrubber, GEMINI, body(GEMINI, tools=[tool]))
    assert "PRIVATE" not in json.dumps(kept)
    assert len(read_body(GEMINI, kept).uploads) == 1
