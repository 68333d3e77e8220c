"""Whatever can be loaded can be written, and loads again as the same scenarios."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from harness.corpus.load import load_corpus, read_file
from harness.corpus.write import corpus_text
from harness.support.files import shipped
from tests.support import TOOL_LOOP


def reloaded(scenarios):
    file, problems = read_file(shipped("corpus"), corpus_text(scenarios, ["Nothing."]), "written")
    assert problems == []
    return file.scenarios


@pytest.mark.long
@pytest.mark.parametrize(
    "file", [one for one in load_corpus(shipped("corpus")).files if "live" not in one.name], ids=lambda file: file.name
)
def test_every_shipped_scenario(file):
    assert reloaded(file.scenarios) == file.scenarios


@given(st.text() | st.sampled_from(["?a", "no", "012", "1e3", "0o7", "<<", "a\u2028b", "\x85", "*a:", "a: b, c", "\n"]))
def test_any_text(text):
    (scenario,) = read_file(shipped("corpus"), TOOL_LOOP.encode(), "")[0].scenarios
    step = scenario.steps[0]
    step = replace(step, append_messages=(replace(step.append_messages[0], metadata={text: [text]}),))
    scenario = replace(scenario, description=text, steps=(step,))
    assert reloaded([scenario]) == (scenario,)
