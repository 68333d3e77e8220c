"""One conversation gets the same decisions in neutral messages and in each API."""

import json
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import rows, write

pytestmark = pytest.mark.long

MODELS = {"small": {}, "large": {}, "large-eu": {"boundary": "large"}}


class Said(NamedTuple):
    role: str
    call: str = ""


def neutral(said):
    return {"role": said.role, "text": "Words."} | ({"tool_call_id": said.call} if said.call else {})


def chat(said):
    if not said.call:
        return {"role": said.role, "content": "Words."}
    if said.role == "tool":
        return {"role": "tool", "tool_call_id": said.call, "content": "Words."}
    call = {"id": said.call, "type": "function", "function": {"name": "run", "arguments": "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def responses(said):
    if not said.call:
        return {"role": said.role, "content": "Words."}
    if said.role == "tool":
        return {"type": "function_call_output", "call_id": said.call, "output": "Words."}
    return {"type": "function_call", "call_id": said.call, "name": "run", "arguments": "{}"}


def anthropic(said):
    if not said.call:
        return {"role": said.role, "content": [{"type": "text", "text": "Words."}]}
    if said.role == "tool":
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": said.call, "content": "Words."}]}
    return {"role": "assistant", "content": [{"type": "tool_use", "id": said.call, "name": "run", "input": {}}]}


def gemini(said):
    if said.role == "system":
        return None
    part = (
        {"functionResponse" if said.role == "tool" else "functionCall": {"name": said.call}}
        if said.call
        else {"text": "Words."}
    )
    return {"role": "model" if said.role == "assistant" else "user", "parts": [part]}


APIS = {
    "gemini": ("contents", gemini),
    "openai-chat": ("messages", chat),
    "openai-responses": ("input", responses),
    "anthropic-messages": ("messages", anthropic),
}


@st.composite
def conversations(draw):
    """What each request adds. The assistant never speaks twice in a row, which Responses would read as one turn.

    Nor does the user speak twice after a result, which ends a loop only in neutral messages.
    """
    additions, before, last = [], Said("user"), Said("user")
    for request in range(draw(st.integers(2, 8))):
        added = []
        for place in range(draw(st.integers(1, 3))):
            options = (
                [Said("system")] if (before.role, last.role) == ("tool", "user") else [Said("user"), Said("system")]
            )
            if last.role != "assistant":
                options += [Said("assistant"), Said("assistant", f"call-{request}-{place}")]
            elif last.call:
                options = [Said("tool", last.call), *options]
            added.append(draw(st.sampled_from(options)))
            if added[-1].role != "system":
                before, last = last, added[-1]
        additions.append(added)
    return additions


INPUTS = st.fixed_dictionaries(
    {
        "scores": st.dictionaries(st.sampled_from(list(MODELS)), st.sampled_from([0.1, 0.5, 0.6, 0.9]), min_size=1),
        "advance_seconds": st.sampled_from([0, 10, 300]),
        "dispatch": st.sampled_from(["ok", "ok", "failed"]),
        "mode": st.sampled_from(["apply", "apply", "apply", "observe"]),
        "expected": st.just({"model": "small", "category": "baseline"}),
    }
)


def requests(api, additions):
    field, spell = APIS[api]
    history = []
    for added in additions:
        history = history + list(filter(None, map(spell, added)))
        yield {"request": {"api": api, "body": {field: history}}}


def is_in_a_loop(additions):
    turns = [said for added in additions for said in added if said.role == "assistant"]
    return bool(turns and turns[-1].call)


@given(
    additions=conversations(),
    scope=st.sampled_from(["conversation", "session"]),
    minimum=st.integers(0, 4),
    data=st.data(),
)
def test_the_format_changes_no_decision(tmp_path_factory, additions, scope, minimum, data):
    inputs = [data.draw(INPUTS) for _ in additions]
    # A loop that was only observed may have moved. After that, only a body shows which model made its call.
    for number in range(len(additions)):
        if inputs[number]["mode"] == "observe" and is_in_a_loop(additions[: number + 1]):
            additions = additions[: number + 1]
            break

    def decisions(contents):
        steps = [{"id": f"turn-{number}", **inputs[number], **content} for number, content in enumerate(contents)]
        corpus = {
            "schema_version": "routing-harness.v2",
            "missing_coverage": ["No model is called."],
            "models": MODELS,
            "tuning": {"min_turns_before_switch": minimum},
            "scenarios": [{"id": "story", "scope": scope, "steps": steps}],
        }
        played = rows(write(tmp_path_factory.getbasetemp(), json.dumps(corpus), "same-decisions.yaml"))
        return [
            (row.final_model, row.rule, row.replay_action, row.replay_reason, row.hard_locked, row.preflight_reason)
            for row in played.values()
        ]

    reference = decisions({"append_messages": [neutral(said) for said in added]} for added in additions)
    for api in APIS:
        assert decisions(requests(api, additions)) == reference, api
