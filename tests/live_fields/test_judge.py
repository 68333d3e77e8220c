"""What the judge of fields must notice, and what it must let a translator do."""

import pytest

from harness.corpus.load import load_corpus
from harness.providers.apis import APIS
from harness.providers.parts import Part, Tool
from harness.replay.live.equivalents import without_extensions
from harness.replay.live.fields import Arrived, documents_in, has_document, lost_cache_marks, lost_fields
from harness.replay.live.meaning import translatable
from harness.replay.live.prompts import Prompt
from harness.support.files import shipped

CHAT, RESPONSES, MESSAGES = "openai-chat", "openai-responses", "anthropic-messages"


def written(scenario_id):
    """The entries that its first step adds to the history."""
    scenarios = load_corpus(shipped("corpus/live") / f"fields-{scenario_id.split('-')[1]}.yaml").scenarios()
    return next(one for one in scenarios if one.written_id == scenario_id).steps[0].messages


def test_a_cache_mark_that_arrives_does_not_stand_for_one_that_is_lost():
    def history(*marks):
        return {"messages": [{"content": [{"cache_control": {"type": mark}} if mark else {} for mark in marks]}]}

    sent = history("ephemeral", "ephemeral")
    assert [loss.name for loss in lost_cache_marks(sent, history("ephemeral", None))] == [
        "messages.content.cache_control"
    ]
    assert lost_cache_marks(sent, history(*["ephemeral"] * 3)) == []


@pytest.mark.parametrize(
    ("api", "name"), [(CHAT, "chat"), (RESPONSES, "responses"), (MESSAGES, "messages"), ("gemini", "gemini")]
)
def test_a_document_may_arrive_in_any_form_that_has_its_data(api, name):
    (data,) = documents_in(api, written(f"fields-{name}-documents"))
    url_safe = data.replace("+", "-").replace("/", "_").rstrip("=")
    assert has_document(Arrived({"file_data": f"data:application/pdf;base64,{data}"}), data)
    assert has_document(Arrived({"inline_data": {"data": url_safe}}), data)
    assert not has_document(Arrived({"text": "report.pdf", "data": data[:40]}), data)


def test_a_document_in_a_result_need_not_cross_to_another_api():
    assert documents_in(RESPONSES, written("fields-responses-of-codex")) == []


@pytest.mark.parametrize(
    ("sent", "other", "arrived"),
    [
        ({"metadata": {"ticket": "a"}}, RESPONSES, {"metadata": {"ticket": "a"}}),
        ({"n": 2}, "gemini", {"generation_config": {"candidate_count": 2}}),
        ({"logprobs": True}, "gemini", {"generationConfig": {"responseLogprobs": True}}),
        ({"top_logprobs": 3}, "gemini", {"generationConfig": {"logprobs": 3}}),
    ],
)
def test_a_setting_must_cross_only_to_an_api_that_has_it(sent, other, arrived):
    assert lost_fields(sent, Arrived(arrived), (CHAT, other)) == []
    assert len(lost_fields(sent, Arrived({}), (CHAT, other))) == 1
    assert lost_fields(sent, Arrived({}), (CHAT, MESSAGES)) == []


def test_a_translator_need_not_know_how_other_providers_ask_for_reasoning():
    def reasons(api, settings):
        return APIS[api].ask(without_extensions(api, settings)).reasons

    assert not reasons(CHAT, {"reasoning": {"effort": "high"}, "thinking": {"type": "enabled"}})
    assert reasons(CHAT, {"reasoning_effort": "high"})
    assert reasons(RESPONSES, {"reasoning": {"effort": "high"}})


def test_a_translator_may_give_the_tools_that_only_responses_has_another_form():
    tools = (Tool("read"), Tool("patch", takes_text=True), Tool("capture", namespace="browser"))
    calls = [Part("call", text) for text in ("read {}", "patch null", "capture {}", ' {"query": "ship"}')]
    prompt, parts = translatable(Prompt("agent", "", tools), [Part("user"), *calls])
    assert (prompt.tools, parts) == (tools[:1], [Part("user"), calls[0]])
