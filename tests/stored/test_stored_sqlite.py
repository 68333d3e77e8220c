"""A file that the first release of the SQLite store wrote, at the time 1000, opens whole and still holds its loop."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from harness.policy import Guard, SQLiteStore
from harness.policy.memory.earlier import Prompt, Unserved
from harness.policy.memory.health import Health
from harness.policy.memory.issues import Issue
from harness.policy.memory.record import Record
from tests.policy.wire.bodies import ANTHROPIC, Exchange, conversation, response
from tests.stored.values import contains

LOOP = [Exchange("c2lnbmVkIGJ5IHdlc3Qh", "toolu_01Zq81LmN0pQ2rS3tU")]
KINDS = {kind.__struct_config__.tag: kind for kind in (Record, Issue, Prompt, Health, Unserved)}


@pytest.fixture
def path(tmp_path):
    return shutil.copy(Path(__file__).with_name("store.v1.db"), tmp_path)


def test_every_value_opens_whole(path):
    with closing(sqlite3.connect(path)) as connection:
        values = [json.loads(value) for (value,) in connection.execute("SELECT value FROM entries")]
    assert {value["format"] for value in values} == set(KINDS)
    for value in values:
        assert contains(json.loads(msgspec.json.encode(msgspec.convert(value, KINDS[value["format"]]))), value)


@pytest.mark.parametrize(("history", "headers"), [(LOOP, {}), ([], {"x-session-id": "s"})], ids=["issuer", "owner"])
def test_it_still_knows_where_a_conversation_is(path, history, headers):
    guard, asked = Guard(["east", "west"], store=SQLiteStore(path, clock=lambda: 1100), clock=lambda: 1100), []

    def send(attempt):
        asked.append((attempt.model, attempt.decision.previous_model))
        return response(ANTHROPIC, Exchange())

    guard.serve(ANTHROPIC, headers, conversation(ANTHROPIC, history), send, proposal="east")
    assert asked == [("west" if history else "east", "west")]
