"""An author's usual slips in a live scenario get one error that says what to write."""

import pytest

from tests.support import HEADER, TOOL_LOOP, cli, write

STEPS = "    steps: [{id: a, says: Hi., reply: {calls: 1}}, {id: b, stream: true}]\n"


def problems(folder, corpus):
    result = cli("check", write(folder, corpus))
    assert result.exit_code == 2
    return [line.partition("corpus.yaml:")[2] for line in result.stderr.splitlines()]


@pytest.mark.parametrize(
    ("line", "problem"),
    [("", '7:5: missing field "apis" ('), ("    api: [gemini]\n", '8:5: unknown field "api" (did you mean "apis"?)')],
)
def test_a_live_scenario_without_apis(tmp_path, line, problem):
    (found,) = problems(tmp_path, f"{HEADER}scenarios:\n  - id: story\n{line}{STEPS}")
    assert found.startswith(problem)


def test_a_scripted_scenario_with_one_live_field_is_not_taken_for_a_live_one(tmp_path):
    (found,) = problems(tmp_path, TOOL_LOOP.replace("coverage: [tool-result]", "says: Hi."))
    assert 'unknown field "says"' in found


def test_one_backend_that_is_down_needs_brackets(tmp_path):
    (found,) = problems(tmp_path, HEADER + "scenarios: [{id: a, apis: [gemini], steps: [{id: a, down: small}]}]")
    assert "write [small] for a list of one; otherwise, " in found
