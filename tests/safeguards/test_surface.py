"""What routers depend on: the public names, and values that an earlier release stored."""

import hashlib
import subprocess
import sys
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import redis

import harness.safeguards
from harness.policy import RedisStore
from harness.safeguards import OutcomeReports, PromptTracer, Segment, SideCalls
from tests.policy.builders import new_policy, who

PUBLIC = """
    CARRIER_KEYS OutcomeReports Prompt PromptTracer Receipt Segment SideCall SideCalls Trace TracedSegment View compact
    compile_prompt system_prompt
"""

STORED = {
    ("session", "1:s4:main0:"): '{"format":"session.v1","epoch":7,"owner":"small","last_seen":990.0}',
    ("activity", ""): (
        '{"format":"activity.v1","conversations":[{"session":"s","conversation":"main","agent":"","fingerprint":"",'
        '"directory":["srv","app"],"model":"small","committed_at":990.0,"record_key":"1:s4:main0:","epoch":7,'
        '"order":[0,990.0,1]}],"dropped_at":null}'
    ),
    ("segments", "1:s4:main0:"): (
        '{"format":"segments.v1","by_id":{"L1":"ba7816bf8f01cfea"},"committed_at":990.0,"epoch":7,"order":[0,990.0,1]}'
    ),
    ("warned", "s"): '{"format":"warned.v1","at":990.0}',
}


def public_names(namespace):
    return {name for name in vars(namespace) if name[0].isalpha()}


def test_the_public_names_change_only_on_purpose():
    assert set(harness.safeguards.__all__) == public_names(harness.safeguards) == set(PUBLIC.split())
    calls = [public_names(kind) for kind in (OutcomeReports, PromptTracer, SideCalls)]
    assert calls == [{"track", "submit"}, {"trace", "commit"}, {"plan"}]


def test_importing_it_loads_no_yaml_no_cli_and_only_the_policy():
    program = "import sys, harness.safeguards; print(*sys.modules)"
    root = Path(harness.safeguards.__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("harness.")} == {"policy", "safeguards"}
    assert not {"yaml", "ruamel.yaml", "click", "rich", "jsonschema", "pytest", "redis"} & set(modules)


@pytest.fixture
def upgraded(shared_redis):
    """A policy on a server that already holds these bytes."""
    prefix = f"{uuid.uuid4()}:"
    with closing(redis.Redis.from_url(shared_redis.patient_url)) as client:
        for (kind, key), value in STORED.items():
            client.set(f"{prefix}{kind}:{hashlib.sha256(key.encode()).hexdigest()}", value)
        yield new_policy(store=RedisStore(client, prefix=prefix))


def test_activity_v1_still_opens(upgraded):
    reports = OutcomeReports(upgraded)
    assert reports.submit(command="pytest", exit_code=1, directory="/srv/app").identity == who()
    assert reports.submit(command="pytest", exit_code=1, directory="/opt").reason == "directory_conflicts"


def test_segments_v1_still_opens(upgraded):
    tracer = PromptTracer(upgraded, ["L1"])
    changed = [tracer.trace(who(), text, [Segment(id="L1", text=text)]).changed for text in ("abc", "abd")]
    assert changed == [(), ("L1",)]


def test_warned_v1_still_opens(upgraded):
    call = {"purpose": "title", "origin": "hook", "emit": print, "candidates": ["small"], "proposal": "foreign"}
    assert [bool(SideCalls(upgraded).plan(who(session), **call).warning) for session in "st"] == [False, True]
