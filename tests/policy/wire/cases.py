"""Valid bodies, each with the facts in which it differs from a lone question. `blocks` counts its reasoning."""

from harness.policy import Facts
from tests.policy.wire.bodies import (
    ANTHROPIC,
    CHAT,
    RESPONSES,
    assistant,
    body,
    chat_call,
    chat_result,
    function_call,
    function_output,
    output_message,
    reasoning,
    text,
    thinking,
    tool_result,
    tool_use,
    user,
)

CASES = {}


def case(name, api, *items, options=None, **facts):
    CASES[f"{api}: {name}"] = (api, body(api, user(), *items, **(options or {})), facts)


ANSWERED = {"assistant_turns": 1}
RESULT = {"tail": "result", "assistant_turns": 1, "tool_calls": 1}
CALL = {**RESULT, "tail": "call", "unanswered_calls": ("a",)}
ONE_BLOCK = {"blocks": 1, "latest_reasoning": 1}
REDACTED = {"type": "redacted_thinking", "data": "cipher"}
SYSTEM = {"role": "system", "content": "Be brief."}

_calls = assistant(None, tool_calls=[chat_call("a")])
_legacy = assistant(None, function_call={"name": "a", "arguments": "{}"})
case("call", CHAT, _calls, **CALL)
case("result, then system", CHAT, _calls, chat_result("a"), SYSTEM, **RESULT)
case("follow-up", CHAT, _calls, chat_result("a"), user([text()]), **RESULT | {"tail": "followup"})
case("closed", CHAT, _calls, chat_result("a"), assistant(), user(), assistant_turns=2, tool_calls=1)
case("paired by id", CHAT, _calls, chat_result("b"), **RESULT, unanswered_calls=("a",), orphaned_results=("b",))
case("legacy", CHAT, _legacy, {"role": "function", "name": "a", "content": None}, **RESULT)
case("empty fields", CHAT, assistant(tool_calls=[], function_call=None, audio=None), **ANSWERED)
case("audio", CHAT, assistant(None, audio={"id": "au"}), **ANSWERED, server_state=("audio",))
case("signed call", CHAT, assistant(None, tool_calls=[chat_call("a", "sig")]), **CALL, **ONE_BLOCK)
for _placeholder in ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go"):
    case(_placeholder, CHAT, assistant(None, tool_calls=[chat_call("a", _placeholder)]), **CALL)
case(
    "two blocks", CHAT, assistant(thinking_blocks=[thinking("sig"), REDACTED]), **ANSWERED, blocks=2, latest_reasoning=2
)
case("null data", CHAT, assistant(thinking_blocks=[thinking("sig") | {"data": None}]), **ANSWERED, **ONE_BLOCK)
case("only thinks", CHAT, _calls, chat_result("a"), assistant(None, thinking_blocks=[REDACTED]), **RESULT, **ONE_BLOCK)
case("refuses", CHAT, assistant(None, refusal="No.", thinking_blocks=[REDACTED]), **ANSWERED, **ONE_BLOCK)
case("unknown", CHAT, user([{"type": "scent"}]), {"role": "critic"}, unknown_items=("scent", "role critic"))

_exchange = (function_call("a"), function_output("a"))
_done = {"id": "x", "status": "completed"}
_PAIRS = {
    "custom_tool": ({"name": "n", "input": "i"}, {"output": "ok"}),
    "computer": ({**_done, "pending_safety_checks": []}, {"output": {"type": "computer_screenshot"}}),
    "shell": ({"action": {"commands": ["ls"]}}, {"output": []}),
    "apply_patch": ({**_done, "operation": {"type": "delete_file", "path": "p"}}, _done),
    "video_read": (
        {**_done, "execution": "client", "start_seconds": 0, "end_seconds": 1, "modalities": ["frames"]},
        {**_done, "execution": "client", "output": "ok"},
    ),
}
for _tool, (_call, _output) in _PAIRS.items():
    _items = (
        {"type": f"{_tool}_call", "call_id": "a", **_call},
        {"type": f"{_tool}_call_output", "call_id": "a", **_output},
    )
    case(_tool, RESPONSES, reasoning("sig"), *_items, **RESULT, **ONE_BLOCK)
case(
    "local shell",
    RESPONSES,
    {"type": "local_shell_call", "call_id": "a", **_done, "action": {"type": "exec", "command": ["ls"], "env": {}}},
    {"type": "local_shell_call_output", "id": "a", "output": "ok"},
    **RESULT,
)
case(
    "approval",
    RESPONSES,
    {"type": "mcp_approval_request", "id": "a", "arguments": "{}", "name": "n", "server_label": "s"},
    {"type": "mcp_approval_response", "approval_request_id": "a", "approve": True},
    **RESULT,
)
for _side, _facts in (("client", RESULT), ("server", {})):
    _search = {"call_id": "a", "execution": _side}
    _items = (
        {"type": "tool_search_call", "arguments": {}, **_search},
        {"type": "tool_search_output", "tools": [], **_search},
    )
    case(f"{_side} tool search", RESPONSES, *_items, **_facts)
case("string input", RESPONSES, options={"input": "Hello."})
case("call", RESPONSES, function_call("a"), **CALL)
case(
    "a run is one turn",
    RESPONSES,
    reasoning("one"),
    reasoning("two"),
    output_message(),
    function_call("a"),
    function_call("b"),
    function_output("b"),
    function_output("a"),
    **RESULT | {"tool_calls": 2},
    blocks=2,
    latest_reasoning=2,
)
case(
    "the newest turn has no reasoning",
    RESPONSES,
    reasoning("sig"),
    output_message(),
    user(),
    *_exchange,
    **RESULT | {"assistant_turns": 2},
    blocks=1,
)
case("commentary", RESPONSES, *_exchange, output_message(phase="commentary"), SYSTEM, **RESULT)
case("follow-up", RESPONSES, *_exchange, user(), **RESULT | {"tail": "followup"})
_async = (function_call("a", **{"async": True}), output_message(), user())
case("async", RESPONSES, *_async, assistant_turns=2, tool_calls=1, open_calls=("a",), unanswered_calls=("a",))
case("async, answered", RESPONSES, *_async, function_output("a"), assistant(), assistant_turns=3, tool_calls=1)
case(
    "server-run",
    RESPONSES,
    {"type": "file_search_call", **_done, "queries": []},
    {"type": "clock_call", "id": "x", "call_id": "a"},
    {"type": "clock_call_output", "id": "y", "call_id": "a", "output": "t"},
    {"type": "current_time_reminder", "id": "z", "current_time": "t"},
)
case("orphan", RESPONSES, function_output("a"), tail="result", orphaned_results=("a",))
case(
    "continued",
    RESPONSES,
    function_output("a"),
    options={"previous_response_id": "r"},
    tail="result",
    server_state=("previous_response_id",),
)
case("conversation", RESPONSES, options={"conversation": {"id": "c"}}, server_state=("conversation",))
case("reference without a type", RESPONSES, {"id": "msg_0"}, **ANSWERED, server_state=("item_reference",))
case("compaction", RESPONSES, {"type": "compaction", "encrypted_content": "e"}, server_state=("compaction",))
_CONTAINER = {"server_state": ("container",)}
_shell = {"type": "shell", "environment": {"type": "container_reference", "container_id": "c"}}
case("shell container", RESPONSES, options={"tools": [_shell]}, **_CONTAINER)
case("container", RESPONSES, options={"tools": [{"type": "code_interpreter", "container": "c"}]}, **_CONTAINER)
case(
    "code",
    RESPONSES,
    {"type": "code_interpreter_call", **_done, "code": "", "container_id": "c", "outputs": []},
    **_CONTAINER,
)
_auto = [{"type": "code_interpreter", "container": {"type": "auto"}}]
_loose = {"tools": _auto, "previous_response_id": " ", "conversation": None, "store": True, "prompt_cache_key": "k"}
case("no ties", RESPONSES, reasoning(None), options=_loose)
case(
    "unknown",
    RESPONSES,
    reasoning("sig"),
    output_message(content=[{"type": "scent"}]),
    {"type": "hologram", "id": "x", **assistant([1])},
    **ANSWERED,
    **ONE_BLOCK,
    unknown_items=("scent", "hologram"),
)

_exchange = (assistant([tool_use("a")]), user([tool_result("a"), text("A reminder.")]))
case("call", ANTHROPIC, assistant([thinking("sig"), tool_use("a"), text()]), **CALL, **ONE_BLOCK)
case("result with a reminder", ANTHROPIC, *_exchange, SYSTEM, **RESULT)
case("follow-up", ANTHROPIC, *_exchange, user(), **RESULT | {"tail": "followup"})
case("system without content", ANTHROPIC, {"role": "system", "output_config": {"effort": "low"}})
case("only thinks", ANTHROPIC, *_exchange, assistant([REDACTED]), **RESULT, **ONE_BLOCK)
case("unsigned", ANTHROPIC, assistant([thinking(""), text()]), **ANSWERED)
_running = (assistant([tool_use("a")]), user([tool_result("a", status="running")]), assistant())
case("running", ANTHROPIC, *_running, user(), assistant_turns=2, tool_calls=1, open_calls=("a",))
case("finished", ANTHROPIC, *_running, user([tool_result("a")]), assistant(), assistant_turns=3, tool_calls=1)
_search = tool_use("s", "server_tool_use", "web_search")
_found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
case("server call", ANTHROPIC, assistant([_search, _found, text()]), **ANSWERED)
case("paused", ANTHROPIC, assistant([_search]), user(), **ANSWERED, open_calls=("s",))
case("paused at a result", ANTHROPIC, assistant([_search]), assistant([_found]), **ANSWERED, open_calls=("s",))
case("paused, answered", ANTHROPIC, assistant([_search]), assistant([_found, text()]), assistant_turns=2)
case("paused, speaks again", ANTHROPIC, assistant([_search]), user(), assistant(), assistant_turns=2)
case(
    "paused, thinks", ANTHROPIC, assistant([_search]), assistant([REDACTED]), **ANSWERED, **ONE_BLOCK, open_calls=("s",)
)
case("container", ANTHROPIC, options={"container": {"id": "c"}}, **_CONTAINER)
case(
    "thread", ANTHROPIC, options={"thread": {"type": "continue", "previous_message_id": "m"}}, server_state=("thread",)
)
case(
    "compaction", ANTHROPIC, assistant([{"type": "compaction", "encrypted_content": "e"}]), server_state=("compaction",)
)
case(
    "signed compaction",
    ANTHROPIC,
    assistant([{"type": "compaction", "signature": "s"}]),
    server_state=("compaction",),
)
_loose = {"container": {"skills": []}, "thread": {"type": "create"}, "diagnostics": {"previous_message_id": "m"}}
_fallback = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
case("no ties", ANTHROPIC, assistant([{"type": "compaction", "content": "So far."}, _fallback]), options=_loose)
case("unknown", ANTHROPIC, *_exchange, assistant([{"type": "hologram"}]), **RESULT, unknown_items=("hologram",))


def without_notes(facts, *kept):
    """Without the policy's working notes, which are the fields from `needs` on, but for those that are named."""
    fields = Facts.__struct_fields__
    return Facts(**{name: getattr(facts, name) for name in (*fields[: fields.index("needs")], *kept)})
