"""Turns with a manifest, from loading to the commands that read them."""

import pytest
import yaml

from harness.report.model import to_json
from tests.support import HEADER, cli, replayed, rows, write

CORPUS = (
    HEADER
    + """\
scenarios:
- id: s
  prompt_segments: [L1]
  steps:
  - &turn
    id: none
    append_messages: [{role: user, text: Hi}]
    scores: {small: 0.9, large: 0.1}
    expected: {model: small, category: baseline}
  - <<: *turn
    id: first
    system: abc
    manifest: [{id: L1, text: abc}]
    expected: {model: small, category: hold, channel: native-l0}
  - <<: *turn
    id: refused
    manifest: [{id: L1, text: xyz}]
    expected: {model: small, category: hold}
  - <<: *turn
    id: changed
    system: xyz
    manifest: [{id: L1, text: xyz, version: 2}]
    expected: {model: small, category: hold, changed_segments: [L1]}
"""
)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("prompt_segments: [L1]", "scope: session", ":18:5: a manifest needs the scenario's prompt_segments"),
        ("prompt_segments: [L1]", "prompt_segments: [L1, L1]", ":8:20: prompt_segments lists an entry twice"),
        ("text: abc", "text: abc, hash: x", ":18:36: "),
        ("native-l0", "native", ":19:55: "),
    ],
)
def test_a_load_error_has_its_position(tmp_path, old, new, said):
    result = cli("run", write(tmp_path, CORPUS.replace(old, new)), "--report", tmp_path / "report.json")
    assert result.exit_code == 2
    assert said in result.stderr


def test_the_rate_counts_refusals_among_turns_with_a_manifest(tmp_path):
    report = replayed(write(tmp_path, CORPUS))
    assert report.passed
    assert (report.metrics["manifest_refused"].count, report.metrics["manifest_refused"].total) == (1, 3)


def test_rows_carry_the_trace(tmp_path):
    found = rows(write(tmp_path, CORPUS))
    assert [row.prompt.channel for row in found.values()] == ["message-prepend", "native-l0", "pack-only", "native-l0"]
    assert found["first"].prompt.segments[0].sha256 == "ba7816bf8f01cfea"
    assert found["changed"].prompt.segments[0].version == 2


@pytest.mark.parametrize(
    ("step", "said"), [("refused", "L1 is not in the delivered prompt"), ("changed", "prompt segment L1 changed")]
)
def test_explain_names_the_segment(tmp_path, step, said):
    path = write(tmp_path, CORPUS)
    assert said in cli("explain", path, f"s/{step}").stdout
    assert said not in cli("explain", path, "s/first").stdout


def test_record_fills_in_the_channel_and_the_segments(tmp_path):
    path = write(tmp_path, CORPUS)
    assert cli("record", path).exit_code == 0
    _, first, refused, _ = (step["expected"] for step in yaml.safe_load(path.read_text())["scenarios"][0]["steps"])
    assert (first["segments"], refused["channel"], refused["segments"]) == (["L1"], "pack-only", [])


def test_diff_sees_a_manifest_become_refused(tmp_path):
    old, new = (
        write(tmp_path, to_json(replayed(write(tmp_path, text))), name)
        for name, text in [("old.json", CORPUS), ("new.json", CORPUS.replace("system: abc", "system: ab"))]
    )
    result = cli("diff", old, new)
    assert (result.exit_code, cli("diff", old, old).exit_code) == (1, 0)
    assert 's/first: channel is "pack-only", expected "native-l0"' in result.stdout
