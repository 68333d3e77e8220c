"""A request can be written as what it adds to an earlier one."""

import pytest

from harness.corpus.load import load_corpus
from harness.replay.loop import replay
from harness.support.problems import InvalidInputError
from harness.targets import PolicyTarget
from tests.support import HEADER, write

FIRST = "{api: openai-responses, body: {input: a, instructions: Be brief., store: false}}"


def corpus(folder, *requests):
    step = "      - {{id: s{}, request: {}, expected: {{model: small, category: baseline}}}}\n"
    steps = "".join(step.format(number, request) for number, request in enumerate((FIRST, *requests), 1))
    return load_corpus(write(folder, f"{HEADER}scenarios:\n  - id: one\n    steps:\n{steps}"))


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def test_the_history_is_added_to_and_the_other_fields_are_replaced(tmp_path):
    (scenario,) = corpus(
        tmp_path,
        "{api: openai-responses, continues: s1, body: {input: [{role: user, content: b}], store: true}}",
        "{api: openai-responses, continues: s2, keeps: 1, body: {input: c, instructions: null}}",
        "{api: openai-responses, continues: s2, body: {}}",
    ).scenarios()
    second = {"input": said("a", "b"), "instructions": "Be brief.", "store": True}
    bodies = [played.event.request.body for played in replay(scenario, PolicyTarget())]
    assert bodies[1:] == [second, {"input": said("a", "c"), "store": True}, second]


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ("{api: openai-responses, continues: s2, body: {}}", 'no earlier step with a request is named "s2"'),
        ("{api: gemini, continues: s1, body: {}}", "the continued request is in openai-responses"),
        ("{api: openai-responses, keeps: 1, body: {input: b}}", "keeps needs continues"),
        ("{api: openai-responses, continues: s1, body: {input: [5]}}", "malformed openai-responses body"),
    ],
)
def test_a_request_that_cannot_be_put_together_is_refused(request_, problem, tmp_path):
    with pytest.raises(InvalidInputError, match=f":10:[0-9]+: {problem}"):
        corpus(tmp_path, request_)
