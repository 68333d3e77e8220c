import pytest

from harness.report.model import to_json
from tests.support import TOOL_LOOP, cli, replayed, write

WITHOUT_RELEASE = TOOL_LOOP[: TOOL_LOOP.index("      - id: release")]
FAILING = TOOL_LOOP.replace("hard_locked: true", "hard_locked: false")


def report(tmp_path, text, name):
    return write(tmp_path, to_json(replayed(write(tmp_path, text))), name)


def diff(tmp_path, old, new):
    return cli("diff", report(tmp_path, old, "old.json"), report(tmp_path, new, "new.json"))


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (FAILING, "Newly failing (regression):\n  - corpus.yaml:19:66: loop/result: hard_locked is true"),
        (WITHOUT_RELEASE, "Steps removed (regression):\n  - loop/release\n"),
        (WITHOUT_RELEASE, "Coverage lost (regression):\n  - rule best_score\n  - tag tool-release\n"),
        (
            TOOL_LOOP.replace(", hard_locked: true", ""),
            "Assertions dropped (regression):\n  - loop/result: hard_locked",
        ),
        (
            TOOL_LOOP.replace("[tool-result]", "[]"),
            "Assertions dropped (regression):\n  - loop/result: tag tool-result",
        ),
    ],
    ids=["failing", "removed", "coverage", "assertion", "tag"],
)
def test_a_regression_exits_1_and_undoing_it_does_not(tmp_path, new, said):
    result = diff(tmp_path, TOOL_LOOP, new)
    assert result.exit_code == 1
    assert said in result.stdout
    assert diff(tmp_path, new, TOOL_LOOP).exit_code == 0


def test_a_step_that_is_added_failing_is_a_regression_and_one_that_already_failed_is_not(tmp_path):
    assert diff(tmp_path, WITHOUT_RELEASE, TOOL_LOOP.replace("model: large", "model: small")).exit_code == 1
    result = diff(tmp_path, FAILING, FAILING)
    assert (result.exit_code, result.stdout) == (0, "PASS: no change in behaviour or coverage\n")


def test_a_changed_decision_is_shown_with_its_expectation_and_rates(tmp_path):
    old = TOOL_LOOP.replace("[tool-release]", "[]")
    new = old.replace("scenarios:", "tuning: {switch_margin: 1}\nscenarios:").replace(
        "model: large, category: opportunity", "model: small, category: hold"
    )
    result = diff(tmp_path, old, new)
    assert result.exit_code == 0
    assert 'Decisions changed:\n  - loop/release: final_model "large" -> "small"; replay_action' in result.stdout
    assert 'loop/release: model "large" -> "small"; category "opportunity" -> "hold"' in result.stdout
    assert "missed_scripted_opportunity: 0/1 (0%) -> not measured" in result.stdout


def test_replays_that_begin_to_differ_are_a_regression(tmp_path):
    old = report(tmp_path, FAILING, "old.json")
    new = write(tmp_path, old.read_text().replace('"deterministic": true', '"deterministic": false'), "new.json")
    assert cli("diff", old, new).exit_code == 1


def test_text_stays_text(tmp_path):
    result = diff(tmp_path, TOOL_LOOP.replace("id: release", r'id: "\e[1m\n::error::[bold]"'), WITHOUT_RELEASE)
    assert r"  - loop/\x1b[1m\n::error::[bold]" in result.stdout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "the report is cut short"),
        (lambda text: "", "the file is empty"),
        (lambda text: TOOL_LOOP, "not valid JSON"),
        (lambda text: "[]", "it has no schema_version"),
        (lambda text: "[" * 100_000, "not a JSON report"),
        (lambda text: b"\xff\x00\xfe", "not a JSON report"),
        (lambda text: text.replace("report.v1", "report.v9"), 'its schema_version is "routing-harness-report.v9"'),
        (lambda text: text.replace('"failures"', '"faults"'), "`failures` - at `$.rows[0]`"),
        (lambda text: text.replace('"turns": 3', '"turns": 4'), "rows are missing or repeated"),
    ],
)
def test_a_report_that_is_not_ours_or_not_whole_is_refused(tmp_path, damage, message):
    good = report(tmp_path, TOOL_LOOP, "good.json")
    bad = write(tmp_path, damage(good.read_text()), "bad.json")
    result = cli("diff", good, bad)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"{bad}:")
    assert message in result.stderr


def test_a_category_that_no_longer_needs_an_owner_is_a_dropped_assertion(tmp_path):
    result = diff(tmp_path, TOOL_LOOP, TOOL_LOOP.replace("category: blocked", "category: baseline"))
    assert result.exit_code == 1
    assert "Assertions dropped (regression):\n  - loop/result: category\n" in result.stdout
