import codecs
import itertools
import json
import stat
import sys

import pytest
import yaml
from msgspec.structs import replace

from harness.replay import record
from harness.support.files import shipped
from harness.targets import PolicyTarget
from tests.corpus.documents import vllm
from tests.support import HEADER, TOOL_LOOP, cli, run, write

TURN = "append_messages: [{role: user, text: Hi}], scores: {small: 0.9, large: 0.1}"
BRIEF = "model: small, category: baseline"
REST = (
    'previous_model: "", sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state, '
    "action: establish_baseline, reason: new_conversation"
)
GATED = TOOL_LOOP.replace("    steps:", "    progress_gate: {calibration_id: a@1}\n    steps:")


def expectations(path):
    scenarios = yaml.safe_load(path.read_bytes())["scenarios"]
    return [step["expected"] for scenario in scenarios for step in scenario["steps"]]


def scenarios(*steps):
    """One line for each scenario, from line 7."""
    return HEADER + "scenarios:\n" + "".join(f"- {{id: s{n}, steps: {text}}}\n" for n, text in enumerate(steps))


def step(expected, anchor=""):
    return f"[{anchor}{{id: a, {TURN}, expected: {expected}}}]"


def test_it_finishes_a_file_that_demands_full_assertions(tmp_path):
    path = write(tmp_path, "assertions: full\n" + TOOL_LOOP)
    assert "routing-harness record" in cli("check", path).stderr
    result = cli("record", path)
    assert (result.exit_code, result.stdout) == (0, f"{path}: filled in 3 steps\n")
    assert expectations(path)[0] == yaml.safe_load(f"{{{BRIEF}, {REST}}}")
    assert max(map(len, path.read_text().splitlines())) <= 120
    assert run(path, tmp_path)[0].exit_code == 0
    before = path.read_bytes(), path.stat().st_ino
    assert cli("record", path).stdout == "Nothing to fill in\n"
    assert (path.read_bytes(), path.stat().st_ino) == before


@pytest.mark.parametrize("written", ["", ", gate: {decision: suppress}"])
def test_a_gate_s_verdict_is_completed(tmp_path, written):
    path = write(tmp_path, GATED.replace("category: opportunity", "category: opportunity" + written))
    assert cli("record", path).exit_code == 0
    first, _, last = expectations(path)
    assert first["gate"] is None
    assert (last["gate"]["reason"], last["gate"]["window_count"]) == ("cold_start", 0)
    assert not last["gate"].keys() & {"mode", "evidence_version"}


@pytest.mark.long
def test_it_restores_what_is_stripped_from_the_shipped_corpus(tmp_path):
    fields = ("sampling_allowed", "hard_locked", "preflight_reason", "action", "reason", "gate")
    originals = {source.name: expectations(source) for source in shipped("corpus").glob("*.yaml")}
    for name in originals:
        document = json.loads(json.dumps(yaml.safe_load((shipped("corpus") / name).read_bytes())))
        for entry in (entry for scenario in document["scenarios"] for entry in scenario["steps"]):
            # A report that is accepted has no reason, and `record` writes no empty one.
            kept = {"reason": ""} if entry.get("kind") == "report" and entry["expected"].get("reason") == "" else {}
            entry["expected"] = {key: value for key, value in entry["expected"].items() if key not in fields} | kept
        write(tmp_path, yaml.safe_dump(document, sort_keys=False), name)
    assert cli("record", tmp_path).exit_code == 0
    for name, blocks in originals.items():
        for original, recorded in zip(blocks, expectations(tmp_path / name), strict=True):
            of_the_settings = {"mode": "observe", "evidence_version": "pew-v1"}  # These are never recorded.
            gate = of_the_settings | (recorded.pop("gate", None) or {})
            assert (original.pop("gate", None) or {}).items() <= gate.items()
            assert original.items() <= recorded.items()
            assert recorded.keys() & {"model", "rejected"} == original.keys() & {"model", "rejected"}


def test_a_failure_stops_its_scenario_only(tmp_path):
    text = (
        TOOL_LOOP.replace("hard_locked: true", "hard_locked: false")
        + f"  - {{id: other, steps: {step(f'{{{BRIEF}}}')}}}\n"
    )
    path = write(tmp_path, text)
    before = expectations(path)
    result = cli("record", path)
    assert result.exit_code == 1
    assert [old == new for old, new in zip(before, expectations(path), strict=True)] == [False, True, True, False]
    assert "loop/result: hard_locked is true" in result.stderr
    assert result.stderr == run(path, tmp_path)[0].stderr
    assert "Also left alone: 1 step after the failure in loop" in result.stdout


@pytest.mark.parametrize(
    ("first", "second", "line", "at", "complaint"),
    [
        (step(f"&e {{{BRIEF}}}"), step("*e"), 8, "*e", "the alias *e"),
        (step(f"{{{BRIEF}}}", "&s "), "[*s]", 8, "*s", "the alias *s"),
        ("&l " + step(f"{{{BRIEF}}}"), "*l", 8, "*l", "the alias *l"),
        (step(f"{{{BRIEF}}}", "&s "), "[{<<: *s}]", 8, "<<", '"<<" merge'),
        (step(f"&e {{{BRIEF}}}"), step("{<<: *e, model: large}"), 7, "&e", "carry the change to line 8"),
        (step(f"&e {{{BRIEF}}}"), step(f"{{<<: [*e, {{{REST.replace('true', 'false')}}}]}}"), 7, "&e", "to line 8"),
    ],
)
def test_a_shared_block_is_refused_and_no_file_is_written(tmp_path, first, second, line, at, complaint):
    text = scenarios(first, second)
    other, path = write(tmp_path, TOOL_LOOP, "a.yaml"), write(tmp_path, text, "b.yaml")
    result = cli("record", tmp_path)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{path}:{line}:{text.splitlines()[line - 1].index(at) + 1}: ")
    assert complaint in result.stderr
    assert (other.read_text(), path.read_text()) == (TOOL_LOOP, text)


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (step(f"&e {{{BRIEF}, {REST}}}"), step("*e"), "Nothing to fill in"),
        (step(f"{{<<: {{{REST}}}, {BRIEF}}}"), step(f"&unused {{{BRIEF}}}"), "filled in 1 step"),
        (step(f"{{{BRIEF}}}", "&s "), f"[{{<<: *s, expected: {{{BRIEF}}}}}]", "filled in 2 steps"),
    ],
)
def test_sharing_that_no_edit_disturbs_is_allowed(tmp_path, first, second, said):
    path = write(tmp_path, scenarios(first, second))
    assert said in cli("record", path).stdout
    assert expectations(path) == [yaml.safe_load(f"{{{BRIEF}, {REST}}}")] * 2


def test_a_vllm_file_is_replayed_and_not_edited(tmp_path):
    text = vllm(2).replace("free", "no_tool_or_protocol_state").replace("start", "establish_baseline", 1)
    text = text.replace("reason: new", "reason: new_conversation\n      sampling_allowed: true")
    path = write(tmp_path, text.replace("scope: session", "scope: conversation"))
    before = path.read_bytes()
    result = cli("record", path)
    assert "rest/tags" in result.stderr
    assert "story/first" not in result.stderr
    assert (result.exit_code, path.read_bytes()) == (1, before)


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")],
)
def test_the_encoding_the_mode_and_a_link_survive(tmp_path, mark, encoding):
    text = TOOL_LOOP.replace("Rename", "Renommé 😀")
    plain = write(tmp_path, text, "plain.yaml")
    path = write(tmp_path, mark + text.replace("\n", "\r\n").encode(encoding))
    path.chmod(0o640)
    link = tmp_path / "link.yaml"
    link.symlink_to(path)
    assert cli("record", plain).stdout.endswith("3 steps\n")
    assert cli("record", link).exit_code == 0
    assert path.read_bytes() == mark + plain.read_bytes().decode().replace("\n", "\r\n").encode(encoding)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o640)


def test_a_file_that_is_saved_meanwhile_is_not_replaced(tmp_path, monkeypatch):
    path, record_corpus = write(tmp_path, TOOL_LOOP), record.record_corpus

    def interrupted_by_an_editor(corpus, **options):
        recordings = record_corpus(corpus, **options)
        path.write_text(TOOL_LOOP + "# newer\n")
        return recordings

    monkeypatch.setattr(sys.modules["harness.cli.record"], "record_corpus", interrupted_by_an_editor)
    result = cli("record", path)
    assert (result.exit_code, path.read_text()) == (2, TOOL_LOOP + "# newer\n")
    assert "has changed since it was read" in result.stderr


def test_values_that_a_second_replay_contradicts_are_not_written(tmp_path, monkeypatch):
    class Fickle(PolicyTarget):
        locks = itertools.cycle([True, False])

        def handle(self, event):
            return replace(super().handle(event), hard_locked=next(self.locks))

    monkeypatch.setattr(record, "PolicyTarget", Fickle)
    text = scenarios(step(f"{{{BRIEF}}}"))
    path = write(tmp_path, text)
    result = cli("record", path)
    assert (result.exit_code, path.read_text()) == (2, text)
    assert "a second replay does not give" in result.stderr
