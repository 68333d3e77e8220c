"""A request step is whole: its manifest is checked against its own body."""

from tests.support import HEADER, cli, rows, write

STEP = "manifest: [{id: L1, text: Be brief.}], scores: {small: 1}, expected: {model: small, category: baseline}"


def corpus(tmp_path, body_prompt, extra=""):
    request = f"request: {{api: anthropic-messages, body: {{system: {body_prompt}, messages: []}}}}"
    return write(
        tmp_path,
        f"""{HEADER}scenarios:
  - id: s
    prompt_segments: [L1]
    steps:
      - {{id: first, append_messages: [{{role: user, text: Hi.}}], system: Be brief., {STEP}}}
      - {{id: second, {extra}{request}, {STEP}}}
""",
    )


def test_an_earlier_system_prompt_does_not_vouch_for_a_body(tmp_path):
    assert rows(corpus(tmp_path, "Be long."))["second"].prompt.channel == "pack-only"
    assert rows(corpus(tmp_path, "Be brief."))["second"].prompt.channel == "native-l0"


def test_a_step_cannot_deliver_two_prompts(tmp_path):
    result = cli("check", corpus(tmp_path, "Be long.", "system: Be brief., "))
    assert result.exit_code == 2
    assert ":11:22: the request's body delivers another system prompt" in result.stderr
    assert cli("check", corpus(tmp_path, "Be brief.", "system: Be brief., ")).exit_code == 0
