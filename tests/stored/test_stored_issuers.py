"""issuers.v1.txt holds what `small` issued in `loop`, in each API. Its keys are digests, so they are pinned too."""

import json

import msgspec
import pytest

from harness.policy.memory.issues import Issue
from tests.policy.test_responses import every_api, offer
from tests.policy.wire.bodies import Exchange
from tests.stored.values import contains, dump, upgraded

ISSUERS = dump("issuers.v1.txt")


def loop(api):
    return [Exchange(f"{api}-seal-{turn}", f"call_{api}_{turn}_abcdefgh", command=f"ls {turn}") for turn in range(2)]


@pytest.fixture
def policy(shared_redis):
    return upgraded(shared_redis, ISSUERS)


def test_every_entry_opens_whole():
    opened = [msgspec.to_builtins(msgspec.json.decode(value, type=Issue)) for value in ISSUERS.values()]
    assert contains(opened, [json.loads(value) for value in ISSUERS.values()])


@every_api
def test_a_stored_loop_stays_with_its_issuer_and_is_released(policy, api):
    assert offer(policy, api, loop(api), "large").model == "small"
    assert offer(policy, api, [*loop(api), Exchange()], "large").model == "large"


@every_api
def test_stored_reasoning_is_foreign_only_to_other_models(policy, api):
    history = [*loop(api), Exchange()]
    assert [len(offer(policy, api, history, model).foreign_reasoning) for model in ("small", "large")] == [0, 2]
