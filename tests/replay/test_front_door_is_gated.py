"""The gate runs what users call: a fault in the front door fails the shipped corpus."""

import pytest

from harness.policy import Guard, Reply
from harness.policy.serving import drivers
from harness.policy.serving.attempt import Attempt
from harness.policy.wire.streams import Tap
from harness.support.files import shipped
from harness.targets import TargetError
from tests.support import replayed


def test_a_guard_that_cannot_be_made_stops_the_gate(monkeypatch):
    monkeypatch.setattr(Guard, "__init__", lambda *_, **__: 1 / 0)
    with pytest.raises(TargetError, match="ZeroDivisionError"):
        replayed(shipped("corpus") / "live/loops.yaml")


@pytest.mark.parametrize("file", ["loops", "failures"])
def test_one_that_records_nothing_fails_it(monkeypatch, file):
    monkeypatch.setattr(Attempt, "_record", lambda *_: iter(()))
    assert not replayed(shipped("corpus") / f"live/{file}.yaml").passed


def test_one_that_needs_each_event_in_one_chunk_fails_it(monkeypatch):
    payloads = Tap.payloads
    monkeypatch.setattr(Tap, "payloads", lambda _, piece: payloads(Tap(), piece))
    assert not replayed(shipped("corpus") / "live/failures.yaml").passed


def test_one_that_takes_every_event_for_plain_text_fails_it(monkeypatch):
    monkeypatch.setattr(Tap, "is_plain", lambda _, piece: isinstance(piece, bytes))
    assert not replayed(shipped("corpus") / "live/loops.yaml").passed


def test_one_that_takes_a_whole_answer_in_chunks_for_a_cut_stream_fails_it(monkeypatch):
    monkeypatch.setattr(Tap, "is_one_object", False)
    assert not replayed(shipped("corpus") / "live/loops.yaml").passed


def test_one_that_loses_the_answer_in_an_sdks_exception_fails_it(monkeypatch):
    monkeypatch.setattr(drivers, "reply_in", lambda _: Reply(status=500, body=b""))
    assert not replayed(shipped("corpus") / "live/provider-errors.yaml").passed
