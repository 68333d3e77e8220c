"""A known-failures file that accepts causes."""

import pytest
from msgspec.structs import replace

from harness.report.known_failures import Listing
from harness.report.model import REPLAYS_DIFFER
from tests.cli.test_known_failures import FAILING
from tests.report.careless import CORPUS, TARGET, Careless
from tests.support import replayed, run, write

BOTH = "cause: moves-tool-loop\ncause: drops-field\n"


@pytest.fixture
def gate(tmp_path):
    def gated(listing, *options, corpus=CORPUS, target=TARGET):
        known = write(tmp_path, listing, "known.txt")
        return run(write(tmp_path, corpus), tmp_path, "--target", target, "--known-failures", known, *options)

    return gated


@pytest.mark.parametrize(
    "listing",
    [
        BOTH,
        "cause: moves tool loop # for now\ncause:drops field top_k\ncause: drops-field  top_p",
        "cause: moves-tool-loop\ncause: drops-field top_k\nlong-loop@anthropic-messages/result",
    ],
)
def test_accepted_causes_excuse_their_steps(gate, listing):
    result, _ = gate(listing)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "4 known failures" in result.stdout


def test_a_step_with_one_cause_too_many_fails_for_that_cause_alone(gate, tmp_path):
    result, report = gate("cause: moves-tool-loop\ncause: drops-field top_k", "--markdown", tmp_path / "md")
    new = [row["scenario"] for row in report["rows"] if row["failures"] and "known_failure" not in row]
    assert (result.exit_code, new) == (1, ["long-loop@anthropic-messages"])
    assert "known failure: cause: drops-field top_p\n" in result.stderr
    assert "tool loop" not in result.stderr
    assert "tool loop" in (tmp_path / "md").read_text().partition("### Known failures")[2]


@pytest.mark.parametrize(("options", "status"), [([], 1), (["--only", "loop"], 0)])
def test_a_cause_that_is_gone_must_leave_the_list_unless_the_run_is_narrowed(gate, options, status):
    result, _ = gate(BOTH + "cause: never fails over", *options)
    assert result.exit_code == status
    assert ("The cause never-fails-over no longer occurs: remove it" in result.stdout) == bool(status)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("  cause: never-fail-over", '2:10: unknown cause "never-fail-over" (did you mean "never-fails-over"?)'),
        ("cause: drop-field top_k", '2:8: unknown cause "drop-field top_k" (did you mean "drops-field"?)'),
        ("cause:", '2:1: unknown cause "" (choose from moves-tool-loop, '),
        ("drops-field", '2:1: the corpus has no step "drops-field" (did you mean "cause: drops-field"?)'),
    ],
)
def test_an_unknown_cause_is_refused_with_its_position(gate, line, problem):
    result, _ = gate(f"# Ours\n{line}")
    assert result.exit_code == 2
    assert f"known.txt:{problem}" in result.stderr


def test_a_step_whose_id_begins_like_a_cause_is_still_a_step(gate):
    corpus = FAILING.replace("id: loop", "id: 'cause: drops-field x'")
    result, report = gate("cause: drops-field x/release # old", corpus=corpus, target="policy")
    assert (result.exit_code, report["known_failures"]) == (0, {"accepted": True, "now_passing": []})


def test_no_cause_excuses_replays_that_differ(tmp_path):
    row = replayed(write(tmp_path, CORPUS), Careless()).rows[0]
    listing = Listing(causes=("drops-field",))
    assert listing.excuses(row)
    assert not listing.excuses(replace(row, failures=(REPLAYS_DIFFER, *row.failures)))
