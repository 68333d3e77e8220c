import pytest

from harness.measure.sessions import Answer
from harness.providers.usage import Usage, usage_in


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"contains": "Lima"}, "It is LIMA.", "The climate"),
        ({"contains": "42"}, "(42)", "142"),
        ({"contains": ("东京", "New  York")}, "是东京和 new\nyork", "东京"),
        ({"equals": "Yes"}, " yes.\n", "Yes, but no"),
        ({"matches": r"^\d+$"}, "12", "12 apples"),
        ({"number": 1250.5}, "3 of them cost $1,250.50.", "1250.5 or 3"),
        ({"number": -4}, "It is -4", "Rooms 2-4"),
    ],
)
def test_a_check_tells_right_from_wrong(check, right, wrong):
    assert [Answer(**check).is_met_by(text, []) for text in (right, wrong)] == [True, False]


def test_an_answer_may_have_to_use_its_tool():
    assert [Answer(calls="stock").is_met_by("", called) for called in (["stock"], ["other"])] == [True, False]


@pytest.mark.parametrize(
    ("api", "payloads", "usage"),
    [
        ("openai-chat", [{"usage": {"prompt_tokens": 9, "completion_tokens": 2}}, {"usage": None}], Usage(9, 2)),
        (
            "openai-chat",
            [{"usage": {"prompt_tokens": 9, "completion_tokens": 2, "prompt_cache_hit_tokens": 4}}],
            Usage(9, 2, 4),
        ),
        ("openai-chat", [{"usage": {"prompt_tokens": 9}}], None),
        (
            "openai-responses",
            [
                {
                    "response": {
                        "usage": {"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 0}}
                    }
                }
            ],
            Usage(9, 2, 0),
        ),
        (
            "anthropic-messages",
            [
                {
                    "message": {
                        "usage": {
                            "input_tokens": 2,
                            "output_tokens": 1,
                            "cache_read_input_tokens": 4,
                            "cache_creation_input_tokens": 3,
                        }
                    }
                },
                {"usage": {"output_tokens": 7, "input_tokens": None}},
            ],
            Usage(9, 7, 4, 3),
        ),
        (
            "gemini",
            [{"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 5}}],
            Usage(9, 7, 0),
        ),
    ],
)
def test_usage_is_read_as_its_api_counts(api, payloads, usage):
    assert usage_in(api, payloads) == usage
