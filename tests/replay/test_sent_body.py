"""`expected.sent_body` pins the whole request as it is sent on."""

import pytest
from msgspec.structs import replace

from harness.targets import FIELDS, PolicyTarget
from tests.support import HEADER, cli, rows, write

CORPUS = (
    HEADER
    + """\
scenarios:
  - id: s
    steps:
      - id: start
        append_messages: [{role: user, text: Hi.}]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: next
        request:
          api: anthropic-messages
          body:
            stream: true
            top_p: 1
            messages: [&ask {role: user, content: Hi.}, {role: assistant, content: [{type: thinking, signature: s1}]}]
        scores: {small: 0.1, large: 0.9}
        expected:
          model: large
          category: opportunity
          sent_body: {messages: [*ask], top_p: 1.0, stream: true}
"""
)
SENT = "{messages: [*ask], top_p: 1.0, stream: true}"
WRONG = CORPUS.replace(SENT, "{}")


def test_the_right_body_passes_in_any_key_order(tmp_path):
    row = rows(write(tmp_path, CORPUS))["next"]
    assert (row.failures, row.unobserved, row.stripped) == ((), (), 1)
    assert row.expected["sent_body"]["messages"] == [{"role": "user", "content": "Hi."}]


@pytest.mark.parametrize(
    ("right", "wrong", "failure"),
    [
        ("*ask", "{role: user, content: Ho.}", '$.messages[0].content is "Hi.", expected "Ho."'),
        ("*ask], top_p: 1.0", "{role: tool}], top_p: 0", '$.messages[0].role is "user", expected "tool"'),
        ("*ask", "*ask, *ask", "$.messages[1] is absent, expected an object"),
        ("*ask", "", "$.messages[0] is an object, expected nothing"),
        ("[*ask]", "*ask", "$.messages is a list, expected an object"),
        ("true", "1", "$.stream is true, expected 1"),
        ("true", "true, user: null", "$.user is absent, expected null"),
        ("true", "x" * 500, f'$.stream is true, expected "{"x" * 80}..."'),
        (SENT, "{}", "$.stream is true, expected nothing"),
    ],
)
def test_a_mismatch_names_the_first_difference(tmp_path, right, wrong, failure):
    row = rows(write(tmp_path, CORPUS.replace(SENT, SENT.replace(right, wrong))))["next"]
    assert row.failures == (f"sent_body differs: {failure}",)
    assert row.location == "corpus.yaml:24:22"


def test_a_body_that_was_left_alone_is_the_request_s(tmp_path):
    stays = CORPUS.replace("{small: 0.1, large: 0.9}", "{small: 0.9}").replace("model: large", "model: small")
    stays = stays.replace("{type: thinking, signature: s1}", "{type: text, text: Hello.}")
    whole = stays.replace("  body:", "  body: &body").replace(SENT, "*body")
    assert rows(write(tmp_path, whole))["next"].failures == ()
    assert rows(write(tmp_path, stays))["next"].failures == (
        "sent_body differs: $.messages[1] is an object, expected nothing",
    )


def test_it_is_unobserved_without_a_reported_body(tmp_path):
    target = PolicyTarget()
    target.capabilities = replace(target.capabilities, reports=tuple(set(FIELDS) - {"body"}))
    row = rows(write(tmp_path, WRONG), target)["next"]
    assert (row.failures, row.unobserved) == ((), ("sent_body",))


def test_a_rejection_sends_no_body_to_compare(tmp_path):
    class Rejects(PolicyTarget):
        def handle(self, event):
            answer = super().handle(event)
            return replace(answer, model="", owner="small", body=None) if event.number else answer

    row = rows(write(tmp_path, WRONG), Rejects())["next"]
    assert row.failures == ('model is "", expected "large"',)


@pytest.mark.parametrize(
    ("right", "wrong", "error"),
    [
        ("category: baseline", "category: baseline, sent_body: {}", ":12:54: sent_body needs the turn's request"),
        ("model: large", "rejected: true", ":24:11: a rejected turn sends no body"),
    ],
)
def test_it_needs_a_request_that_is_sent(tmp_path, right, wrong, error):
    result = cli("check", write(tmp_path, CORPUS.replace(right, wrong)))
    assert result.exit_code == 2
    assert error in result.stderr


def test_record_keeps_it_and_never_adds_it(tmp_path):
    for text, count in ((CORPUS, 1), (CORPUS.replace(f"          sent_body: {SENT}\n", ""), 0)):
        path = write(tmp_path, text)
        assert cli("record", path).exit_code == 0
        assert "stripped: 1" in path.read_text()
        assert path.read_text().count("sent_body") == count


def test_long_texts_are_quoted_from_where_they_differ(tmp_path):
    start = "All is well. " * 20
    text = CORPUS.replace("content: Hi.", f"content: {start}Hi.").replace(
        SENT, SENT.replace("*ask", f"{{role: user, content: {start}Ho.}}")
    )
    [failure] = rows(write(tmp_path, text))["next"].failures
    assert failure.endswith('is "...well. All is well. Hi.", expected "...well. All is well. Ho."')
