import io
import json
import shlex
import sys

import jsonschema_rs
import pytest

import harness.targets
from harness.corpus.load import load_corpus
from harness.support.files import shipped
from harness.targets import FIELDS, INPUTS, PolicyTarget
from harness.targets.process import LineProcess
from harness.targets.serve import serve
from tests.support import run, write
from tests.targets.helpers import ROOT, validator

# jsonschema would take a minute for the shipped corpus.
PROTOCOL = jsonschema_rs.Draft202012Validator(validator("target-protocol").schema)

# Version 1, as targets in use read and write it. Never edit these lines to make a test pass.
CALLS = """\
{"type":"hello","id":0,"protocol":"routing-harness-target.v1"}
{"type":"reset","id":1,"setup":{"config":{"models":{"small":{},"large":{}}}}}
{"type":"event","id":2,"event":{"kind":"turn","number":0,"time":0,"identity":{"session":"s","conversation":"c"},\
"messages":[{"role":"user","text":"Go."}],"candidates":["small","large"],"proposal":"small",\
"scores":{"small":0.9,"large":0.1},"from_a_later_release":1}}
{"type":"event","id":3,"event":{"kind":"turn","number":1,"time":0,"identity":{"session":"s","conversation":"c"},\
"messages":[{"role":"user","text":"Go."},{"role":"assistant","tool_call_id":"1"},{"role":"tool","tool_call_id":"1"}],\
"candidates":["small","large"],"proposal":"large","scores":{"small":0.1,"large":0.9}}}
"""
REPLIES = """\
{"type":"capabilities","id":0,"protocol":"routing-harness-target.v1",\
"capabilities":{"evidence":"v1","honours":["messages"],"reports":["hard_locked"]}}
{"type":"ready","id":1}
{"type":"answer","id":2,"answer":{"kind":"turn","model":"small","from_a_later_release":1}}
{"type":"answer","id":3,"answer":{"kind":"turn","model":"small","hard_locked":true}}
{"type":"answer","id":4,"answer":{"kind":"turn","model":"large"}}
{"type":"ready","id":5}
{"type":"answer","id":6,"answer":{"kind":"turn","model":"large"}}
"""


def served(calls):
    output = io.BytesIO()
    went_well = serve(PolicyTarget, calls.encode().splitlines(), output)
    return went_well, [json.loads(line) for line in output.getvalue().splitlines()]


@pytest.mark.long
def test_serve_gives_the_built_in_report_in_lines_that_fit_the_schema(tmp_path, monkeypatch, shipped_report):
    lines, exchange = [], LineProcess.exchange

    def overheard(self, line, timeout):
        lines.extend([line, exchange(self, line, timeout)])
        return lines[-1]

    monkeypatch.setattr(LineProcess, "exchange", overheard)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = shlex.join([sys.executable, "-m", "harness", "serve"])
    result, report = run(shipped("corpus"), tmp_path / "served", "--target", f"exec:{command}")
    assert result.exit_code == 0
    fleets = {one.id for one in load_corpus(shipped("corpus")).scenarios() if one.world and one.world.fleet}
    assert {one["scenario"] for one in report["unsupported"]} == fleets
    assert report["rows"] == [
        row for row in json.loads(shipped_report.read_bytes())["rows"] if row["scenario"] not in fleets
    ]
    documents = [json.loads(line) for line in dict.fromkeys(lines)]
    for document in documents:
        PROTOCOL.validate(document)
    kinds = {document["answer"]["kind"] for document in documents if "answer" in document}
    assert kinds == {"turn", "settle", "side_call", "compact", "report"}


def test_the_schema_takes_version_1_and_refuses_a_wrong_line():
    assert all(PROTOCOL.is_valid(json.loads(line)) for line in (CALLS + REPLIES).splitlines())
    assert not PROTOCOL.is_valid({"type": "answer", "id": 2, "answer": {"kind": "turn"}})


def test_version_1_calls_are_served():
    went_well, (welcome, ready, first, held) = served(CALLS)
    assert went_well
    assert (welcome["type"], welcome["protocol"]) == ("capabilities", "routing-harness-target.v1")
    assert ready == {"type": "ready", "id": 1}
    assert (first["type"], first["id"], first["answer"]["model"]) == ("answer", 2, "small")
    assert {"kind": "turn", "model": "small", "hard_locked": True, "owner": "small"}.items() <= held["answer"].items()


def test_version_1_replies_are_graded(corpus, tmp_path):
    script = f"import sys\nfor reply in {REPLIES.splitlines()!r}:\n    input()\n    print(reply, flush=True)"
    command = shlex.join([sys.executable, "-S", str(write(tmp_path, script, "recorded.py"))])
    result, report = run(corpus, tmp_path, "--target", f"exec:{command}")
    assert result.exit_code == 0
    assert [row["hard_locked"] for row in report["rows"]] == [False, True, False]


@pytest.mark.parametrize(
    ("numbers", "message"),
    [((1,), "hello must come first"), ((0, 2), "reset must come before an event"), ((0, 4), "line 2 is not routing-")],
)
def test_serve_refuses_a_wrong_call(numbers, message):
    lines = [*CALLS.splitlines(), "{"]
    went_well, replies = served("\n".join(lines[number] for number in numbers))
    assert (went_well, replies[-1]["type"]) == (False, "error")
    assert replies[-1]["message"].startswith(message)


def test_the_public_surface():
    assert sorted(harness.targets.__all__) == [
        *("Answer", "Attempt", "BackendReply"),
        *("Capabilities", "Compact", "CompactAnswer", "Event", "FIELDS", "INPUTS", "PolicyTarget"),
        *(
            "Report",
            "ReportAnswer",
            "Response",
            "Settle",
            "SettleAnswer",
            "Setup",
            "SideCall",
            "SideCallAnswer",
            "Target",
        ),
        *("TargetError", "Turn", "TurnAnswer", "WireRequest"),
    ]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Capabilities", "evidence honours reports hears_responses calls_backends makes_attempts"),
        ("Setup", "config prompt_segments outcome_reports"),
        ("Event", "number time identity store_down"),
        ("Answer", "explanation warnings"),
        ("WireRequest", "api body headers stream leaves"),
        ("Attempt", "model body time headers"),
        (
            "Turn",
            "messages request candidates proposal scores mode decision turn_index previous_response_id cache_warmth "
            "history_tokens context_tokens experience constraints role attempts budget_tokens system manifest "
            "dispatch outcome live backends",
        ),
        (
            "TurnAnswer",
            "model previous_model owner sampling_allowed preflight_reason action reason hard_locked gate excluded "
            "final_role fell_back_from rule body other_attempts response relayed held_back left_open "
            "channel segments changed_segments",
        ),
        ("Response", "turn payloads"),
        ("Settle", "turn dispatch"),
        ("SettleAnswer", "owner"),
        ("SideCall", "purpose origin candidates proposal pin constraints context_tokens"),
        ("SideCallAnswer", "model reason excluded events foreground_events"),
        ("Compact", "messages budget_tokens carrier_keys"),
        ("CompactAnswer", "view over_budget"),
        ("Report", "command exit_code output directory"),
        ("ReportAnswer", "result reason outcome session conversation agent"),
    ],
    ids=lambda value: value.split()[0],
)
def test_the_public_fields(name, fields):
    assert list(getattr(harness.targets, name).__annotations__) == fields.split()


def test_the_manual_lists_every_input_and_field():
    page = (ROOT / "docs/reference/targets.md").read_text()
    for heading, names in (("Inputs", INPUTS), ("Fields", FIELDS)):
        rows = page.split(f"## {heading}\n")[1].split("\n## ")[0].splitlines()
        listed = [name for row in rows if row.startswith("| `") for name in row.split("|")[1].split("`")[1::2]]
        assert sorted(listed) == sorted(names)
