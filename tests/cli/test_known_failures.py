from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import TOOL_LOOP, run, write
from tests.targets.helpers import unruly, variant

FAILING = TOOL_LOOP.replace("{model: large, category: opportunity}", "{model: small, category: hold}")


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def gated(listing, *options, corpus=FAILING, target=None):
        write(tmp_path, listing, "known.txt")
        options = ["--known-failures=known.txt", "--junit=r.xml", f"--target={target or unruly('none')}", *options]
        return run(write(tmp_path, corpus), tmp_path, *options)

    return gated


def junit(count):
    return int(ElementTree.parse("r.xml").getroot().get(count))


@pytest.mark.parametrize(
    "listing", ["loop/release", "\ufeff# for now\r\n\r\n loop/release # no margin yet\r\n", '"loop/release" # quoted']
)
def test_a_listed_failure_is_accepted_but_does_not_pass(gate, listing):
    result, report = gate(listing)
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.startswith("PASS: 2/3 steps passed in 1 scenario; 1 known failure;")
    assert (report["passed"], report["known_failures"]) == (False, {"accepted": True, "now_passing": []})
    assert (junit("failures"), junit("errors")) == (0, 0)


def test_a_new_failure_fails(gate):
    corpus = FAILING.replace("{model: small, category: baseline}", "{model: large, category: baseline}")
    result, _ = gate("loop/release", corpus=corpus, target="policy")
    assert (result.exit_code, junit("failures")) == (1, 1)
    assert "loop/start: model is" in result.stderr
    assert "loop/release" not in result.stderr


def test_an_entry_that_passes_fails(gate):
    result, report = gate("loop/release", corpus=TOOL_LOOP)
    assert (result.exit_code, junit("errors")) == (1, 1)
    assert "loop/release passes now: remove it" in result.stdout
    assert report["known_failures"]["now_passing"] == ["loop/release"]


def test_an_entry_outside_only_is_left_alone(gate):
    other = TOOL_LOOP.partition("scenarios:\n")[2].replace("id: loop", "id: other")
    assert gate("loop/release", "--only=other", corpus=FAILING + other)[0].exit_code == 0


def test_differing_replays_are_not_excused(gate, tmp_path):
    source = """def handle(self, turn):
        return TurnAnswer(model=super().handle(turn).model, rule=str(turn.number == 2 and os.getpid()))"""
    result, _ = gate("loop/release", target=variant(tmp_path, source))
    assert result.exit_code == 1
    assert "loop/release: the two replays first differ here: rule is" in result.stderr


def test_a_crash_is_not_excused(gate):
    result, report = gate("loop/release", target=unruly("crash-in-second"))
    assert (result.exit_code, report["known_failures"]["accepted"], junit("errors")) == (3, False, 1)
    assert result.stdout.startswith("FAIL")


def test_an_unknown_entry_is_refused_with_its_line(gate):
    result, report = gate("loop/start\nloop/relase\n")
    assert (result.exit_code, report) == (2, None)
    assert result.stderr.startswith('known.txt:2:1: the corpus has no step "loop/relase"')
    assert 'did you mean "loop/release"?' in result.stderr


def test_the_list_is_never_overwritten(gate):
    assert gate("loop/release", "--markdown=known.txt")[0].exit_code == 2
    assert Path("known.txt").read_text() == "loop/release"
