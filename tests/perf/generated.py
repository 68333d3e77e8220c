"""Writes a passing block-style corpus of any size: every turn is fully asserted."""

import random

_HEADER = """\
schema_version: routing-harness.v2
missing_coverage:
  - This corpus only measures speed.
assertions: full
models:
  small:
    quality: 0.2
  large:
    quality: 0.9
scenarios:
"""

_STEP = """\
      - id: turn-{number}
        conversation: conversation-{scenario}
        append_messages:
{messages}\
        candidates:
          - small
          - large
        proposal: {proposal}
        scores:
          {proposal}: {high:.3f}
          {other}: {low:.3f}
        coverage:
          - {tag}
        expected:
          model: {model}
          category: {category}
          sampling_allowed: {sampling}
          hard_locked: {locked}
          preflight_reason: {preflight}
          action: {action}
          reason: {reason}
"""

_PORTABLE = {"sampling": "true", "locked": "false", "preflight": "no_tool_or_protocol_state"}
_BOUND = {"sampling": "false", "locked": "true", "preflight": "tool_or_protocol_state"}
_START = {**_PORTABLE, "tag": "first-request", "category": "baseline", "action": "establish_baseline"}
_HOLD = {**_BOUND, "tag": "tool-result", "category": "blocked", "action": "hold_current"}
_RELEASE = {**_PORTABLE, "tag": "tool-release", "category": "opportunity", "action": "allow_switch"}


def write_corpus(path, scenarios, steps=10):
    chance = random.Random(1)
    with path.open("w") as file:
        file.write(_HEADER)
        for scenario in range(scenarios):
            file.write(f"  - id: scenario-{scenario}\n    steps:\n")
            file.writelines(_steps(scenario, steps, chance))
    return path


def _steps(scenario, steps, chance):
    owner, rival = "large", "small"
    for number in range(steps):
        ticket = chance.randrange(10**6)
        proposal, other = rival, owner
        if number % 3:
            call = f"call-{ticket}"
            messages = _message("assistant", f"Read src/part_{ticket}.py", call) + _message("tool", "Done.", call)
            outcome = {**_HOLD, "reason": "tool_or_protocol_state"}
        else:
            messages = _message("assistant", f"Ticket {ticket} is closed.") if number else ""
            messages += _message("user", f"Find out why the build for change {ticket} fails, then fix it.")
            outcome = {**_RELEASE, "reason": "switch_allowed"} if number else {**_START, "reason": "new_conversation"}
            owner, rival = rival, owner
        scores = {"high": chance.uniform(0.8, 1), "low": chance.uniform(0, 0.2), "proposal": proposal, "other": other}
        yield _STEP.format(number=number, scenario=scenario, messages=messages, model=owner, **scores, **outcome)


def _message(role, text, call=""):
    lines = [f"- role: {role}", f"  text: {text}", *([f"  tool_call_id: {call}"] if call else [])]
    return "".join(f"          {line}\n" for line in lines)
