"""What an earlier release left in Redis opens whole, and still does its job. The LiteLLM tests cover its streams."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from harness.policy import Proposal, Request, read_body
from harness.policy.memory.record import Record
from harness.safeguards import OutcomeReports, PromptTracer, Segment, SideCalls
from harness.safeguards._activity import Activity
from harness.safeguards._prompts import _Hashes
from harness.safeguards._side_calls import _Warned
from tests.policy.builders import who
from tests.policy.wire.bodies import ANTHROPIC, Exchange, conversation
from tests.stored.values import contains, stored, upgraded


@pytest.fixture
def policy(shared_redis):
    return upgraded(shared_redis)


@pytest.mark.parametrize(
    ("format_", "kind", "key"),
    [
        ("session.v1", Record, "1:s4:main0:"),
        ("activity.v1", Activity, ""),
        ("segments.v1", _Hashes, "1:s4:main0:"),
        ("warned.v1", _Warned, "s"),
    ],
)
def test_a_value_opens_whole(policy, format_, kind, key):
    assert contains(json.loads(msgspec.json.encode(policy.store.load(kind, key))), stored(format_))


def test_a_session_still_knows_who_issued_its_reasoning(policy):
    """The conversation moves without the block first, so that only the stored digest can tell whose it is."""
    plain, signed = (read_body(ANTHROPIC, conversation(ANTHROPIC, [Exchange(seal)])) for seal in ("", "by-small"))
    request = Request(identity=who(), facts=plain, candidates=["small", "large"])
    assert policy.commit(policy.decide(request, Proposal(model="large"))) == "committed"
    request = replace(request, facts=signed)
    stripped = [len(policy.decide(request, Proposal(model=model)).foreign_reasoning) for model in ("small", "large")]
    assert stripped == [0, 1]


def test_activity_still_places_a_report(policy):
    reports = OutcomeReports(policy)
    assert reports.submit(command="pytest", exit_code=1, directory="/srv/app").identity == who()
    assert reports.submit(command="pytest", exit_code=1, directory="/opt").reason == "directory_conflicts"


def test_segments_still_show_a_change(policy):
    tracer = PromptTracer(policy, ["L1"])
    changed = [tracer.trace(who(), text, [Segment(id="L1", text=text)]).changed for text in ("abc", "abd")]
    assert changed == [(), ("L1",)]


def test_a_warning_is_still_not_repeated(policy):
    call = {"purpose": "title", "origin": "hook", "emit": print, "candidates": ["small"], "proposal": "foreign"}
    assert [bool(SideCalls(policy).plan(who(session), **call).warning) for session in "st"] == [False, True]
