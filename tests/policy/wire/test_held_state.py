"""What a provider holds stays with the boundary that issued it, or that first accepted it."""

import pytest

from harness.policy import Model, read_body
from tests.policy.wire.bodies import (
    ANTHROPIC,
    GEMINI,
    RESPONSES,
    assistant,
    body,
    by,
    function_call,
    function_output,
    output_message,
    reasoning,
    text,
    tool_use,
    user,
)
from tests.policy.wire.door import Door, message_stream


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("details", "returned", "servers"),
    [
        ({"resumption": {"token": "t"}}, {"resumption": {"type": "enabled", "token": "t"}}, "aa"),
        ({"fallback_credit_token": "t"}, {"fallback_credit_token": "t"}, "ba"),
        ({"fallback_credit_token": "t"}, {"fallback_credit_token": {"token": "t", "mode": "strict"}}, "ba"),
    ],
)
def test_a_token_in_the_stop_details(details, returned, servers, streams):
    door, ending = Door(ANTHROPIC), {"stop_reason": "refusal", "stop_details": details}
    events = message_stream({"type": "message_delta", "delta": ending})
    door.ask("a", answer=events if streams else assistant([text("It")], **ending))
    assert door.servers(**returned) == list(servers)
    assert "fallback_credit_token" not in door.ask("b", **returned).body
    assert door.ask("a", **returned).body.items() >= returned.items()


def test_a_credit_goes_to_another_model_of_its_boundary_when_the_refuser_is_no_candidate():
    door = Door(ANTHROPIC, a=Model(boundary="acme"), c=Model(boundary="acme"))
    door.ask("a", answer=assistant([text("It")], stop_details={"fallback_credit_token": "t"}))
    assert door.send("b", body(ANTHROPIC, user(), fallback_credit_token="t"), candidates=["b", "c"]).model == "c"


def test_a_credit_that_may_fail_ties_nothing():
    door = Door(ANTHROPIC)
    door.ask("a", answer=assistant([text("It")], stop_details={"fallback_credit_token": "t"}))
    assert door.servers(fallback_credit_token={"token": "t", "mode": "best_effort"}) == ["b", "a"]


def test_a_credit_allows_its_prefill():
    door = Door(ANTHROPIC, a=Model(capabilities=()))
    door.ask("a", answer=assistant([text("It")], stop_details={"fallback_credit_token": "t"}))
    assert door.servers(assistant("It"), fallback_credit_token="t") == ["a", "a"]


@pytest.mark.parametrize("tool", ["code_execution", "bash_code_execution"])
def test_a_file_that_claude_s_code_made(tool):
    result = {"type": f"{tool}_result", "content": [{"type": f"{tool}_output", "file_id": "file_1"}]}
    ran = {"type": f"{tool}_tool_result", "tool_use_id": "srvtoolu_1", "content": result}
    door, answer = Door(ANTHROPIC), assistant([tool_use("srvtoolu_1", "server_tool_use", tool), ran, text()])
    door.ask("a", answer=answer)
    assert door.servers(user([{"type": "container_upload", "file_id": "file_1"}])) == ["a", "a"]
    assert door.servers(answer, user()) == ["a", "a"]


def test_a_file_that_openai_s_code_made():
    door, answer = Door(RESPONSES), output_message()
    answer["content"][0]["annotations"] = [{"type": "container_file_citation", "container_id": "c", "file_id": "cf_1"}]
    door.ask("a", answer={"id": "resp_1", "output": [answer]})
    assert door.servers(user([{"type": "input_file", "file_id": "cf_1"}])) == ["a", "a"]


@pytest.mark.parametrize(
    "item",
    [
        {"type": "compaction_summary", "encrypted_content": "sealed"},
        {"type": "context_compaction", "encrypted_content": "sealed"},
        {"type": "multi_agent_call", "call_id": "ma_1", "action": "spawn_agent", "arguments": "{}"},
    ],
    ids=lambda item: item["type"],
)
def test_an_item_that_stands_for_what_a_server_keeps(item):
    door = Door(RESPONSES)
    door.ask("a", answer={"id": "resp_1", "output": [item, output_message()]})
    assert door.servers(item, user()) == ["a", "a"]


@pytest.mark.parametrize(
    "item",
    [reasoning("sealed"), {"type": "compaction", "id": "cmp_1", "encrypted_content": "sealed"}],
    ids=lambda item: item["type"],
)
def test_a_reference_to_an_item(item):
    door = Door(RESPONSES)
    door.ask("a", answer={"id": "resp_1", "output": [item, output_message()]})
    assert door.servers({"type": "item_reference", "id": item["id"]}, user()) == ["a", "a"]


def test_an_answer_that_is_sent_as_a_reference_closes_its_loop():
    loop = [user(), function_call("a"), function_output("a"), {"type": "item_reference", "id": "msg_1"}, user()]
    facts = read_body(RESPONSES, body(RESPONSES, *loop))
    assert (facts.tail, facts.assistant_turns, facts.server_state) == ("closed", 2, ("item_reference",))


def _shell(**environment):
    return {"type": "shell", "environment": {"type": "container_auto", **environment}}


_SEARCH = {"type": "file_search", "vector_store_ids": ["vs_1"]}
_SCREENSHOT = {"type": "computer_screenshot", "file_id": "file_1"}
UPLOADS = {
    "a shell's files": ([], [_shell(file_ids=["file_1"])]),
    "a shell's skill": ([], [_shell(skills=[{"type": "skill_reference", "skill_id": "skill_1"}])]),
    "a mask": ([], [{"type": "image_generation", "input_image_mask": {"file_id": "file_1"}}]),
    "a screenshot": ([{"type": "computer_call_output", "call_id": "c", "output": _SCREENSHOT}], []),
    "an added tool": ([{"type": "configuration_update", "tools": {"add": [{"definition": _SEARCH}]}}], []),
    "a replaced tool": ([{"type": "configuration_update", "tools": {"replace": [{"definition": _SEARCH}]}}], []),
    "a tool that was found": ([{"type": "tool_search_output", "execution": "server", "tools": [_SEARCH]}], []),
}


@pytest.mark.parametrize(("items", "tools"), UPLOADS.values(), ids=UPLOADS)
def test_an_upload(items, tools):
    door = Door(RESPONSES)
    door.ask("a", *items, tools=tools)
    assert door.servers(*items, assistant(), user(), tools=tools) == ["a", "a"]


def test_a_skill_that_openai_offers_ties_nothing():
    door, tools = Door(RESPONSES), [_shell(skills=[{"type": "skill_reference", "skill_id": "openai-spreadsheets"}])]
    door.ask("a", tools=tools)
    assert door.servers(assistant(), user(), tools=tools) == ["b", "a"]


@pytest.mark.parametrize("spelling", ["+/8=", "-_8=", "-_8"])
def test_a_continuation_token_in_either_alphabet(spelling):
    door = Door(GEMINI)
    door.ask("a", answer={"candidates": [{"content": by("model", {"text": "It"}), "continuationToken": "+/8="}]})
    assert door.servers(continuationToken=spelling) == ["a", "a"]
