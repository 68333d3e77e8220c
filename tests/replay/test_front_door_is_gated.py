"""The gate runs what users call: a fault in the front door fails the shipped corpus."""

import pytest

from harness.policy import Guard, Reply
from harness.policy.serving import attempt, drivers, failover
from harness.policy.serving.exchange import Exchange
from harness.policy.serving.failures import Failure
from harness.policy.wire import chat
from harness.policy.wire.streams import StreamDecoder
from harness.support.files import shipped
from harness.targets import TargetError
from tests.support import replayed


def causes_in(file):
    rows = replayed(shipped("corpus") / f"live/{file}.yaml").rows
    return {cause for row in rows if row.failures for cause in row.causes}


def test_a_guard_that_cannot_be_made_stops_the_gate(monkeypatch):
    monkeypatch.setattr(Guard, "__init__", lambda *_, **__: 1 / 0)
    with pytest.raises(TargetError, match="ZeroDivisionError"):
        replayed(shipped("corpus") / "live/loops.yaml")


@pytest.mark.parametrize("file", ["loops", "failures"])
def test_one_that_records_nothing_fails_it(monkeypatch, file):
    monkeypatch.setattr(Exchange, "_save_progress", lambda *_: iter(()))
    assert "moves-tool-loop" in causes_in(file)


def test_one_that_needs_each_event_in_one_chunk_fails_it(monkeypatch):
    payloads = StreamDecoder.payloads
    monkeypatch.setattr(StreamDecoder, "payloads", lambda _, piece: payloads(StreamDecoder(), piece))
    assert "breaks-answer" in causes_in("failures")


def test_one_that_takes_every_event_for_plain_text_fails_it(monkeypatch):
    monkeypatch.setattr(StreamDecoder, "is_plain", lambda _, piece: isinstance(piece, bytes))
    assert "breaks-answer" in causes_in("loops")


def test_one_that_takes_a_whole_answer_in_chunks_for_a_cut_stream_fails_it(monkeypatch):
    monkeypatch.setattr(StreamDecoder, "is_one_object", False)
    assert "breaks-answer" in causes_in("loops")


def test_one_that_loses_the_answer_in_an_sdks_exception_fails_it(monkeypatch):
    monkeypatch.setattr(drivers, "reply_in", lambda _: Reply(status=500, body=b""))
    assert "hides-error status" in causes_in("provider-errors")


@pytest.mark.parametrize(
    ("owner", "name", "fault", "failure"),
    [
        (failover, "_FIRST_BACK_OFF_SECONDS", 0, "waited_seconds is 0.0, expected [0.25, 0.5]"),
        (Failure, "is_transient", False, 'asked is ["east", "west"], expected ["east", "west", "east"]'),
        (chat, "stage", lambda event: "last" if "usage" in event else "opening", "status is 500, expected 200"),
        (attempt, "_as_text", lambda piece: repr(piece).encode(), 'error is "", expected "The temperature'),
    ],
)
def test_one_that_retries_or_relays_otherwise_fails_it(monkeypatch, owner, name, fault, failure):
    monkeypatch.setattr(owner, name, fault)
    report = replayed(shipped("corpus") / "live/retries.yaml")
    assert any(message.startswith(failure) for row in report.rows for message in row.failures)
