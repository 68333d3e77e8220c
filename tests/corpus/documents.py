"""Small valid corpora, and ways to spoil them."""

from harness.corpus.vocabulary import CATEGORIES, PROTECTION_TAGS, VLLM_TAGS

NATIVE = """\
schema_version: routing-harness.v2
missing_coverage: [Nothing real.]
models: {small: {}, large: {}}
scenarios:
- id: story
  steps:
  - id: first
    append_messages:
    - {role: user, text: Hello}
    scores: {small: 0.9, large: 0.1}
    expected: {model: small, category: baseline}
"""

VLLM_GATE = "{mode: enforce, calibration_id: a@1, window_size: 4, window_ttl_seconds: 60}"
VLLM_VERDICT = "{decision: switch, origin: escalation, calibration_id: a@1, application_reason: why}"


def vllm(version):
    """The first scenario is there to be changed. The second has every category and tag."""
    rest = "".join(f"  - {{<<: *step, id: {name}, expected: {{<<: *said, category: {name}}}}}\n" for name in CATEGORIES)
    return f"""\
schema_version: agent-routing-protection.v{version}
missing_coverage: [Nothing real.]
scenarios:
- id: story
  scope: session
  mode: apply
  steps:
  - id: first
    conversation: chat
    append_messages: [{{role: user, text: Hello}}]
    candidates: [protection-cheap]
    proposal: protection-cheap
    scores: {{protection-cheap: 0.5}}
    expected:
      model: protection-cheap
      category: baseline
      hard_locked: false
      preflight_reason: free
      action: start
      reason: new
- id: rest
  scope: conversation
  mode: observe
  steps:
  - &step
    id: tags
    conversation: c
    append_messages: [{{role: user, text: Hi}}]
    candidates: [protection-frontier]
    proposal: protection-frontier
    scores: {{protection-frontier: 1}}
    coverage: [{", ".join(VLLM_TAGS if version == 2 else PROTECTION_TAGS)}]
    expected: &said {{rejected: true, category: baseline, hard_locked: true, preflight_reason: a, action: b, reason: c}}
{rest}"""


def changed(text, old, new):
    """`text` with its first `old` replaced; a "+" in `new` stands for `old`."""
    assert old in text
    return text.replace(old, new.replace("+", old), 1)
