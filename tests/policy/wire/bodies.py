"""Pieces of request bodies, shaped as the providers' SDKs type them, and one conversation in each API."""

from typing import NamedTuple

CHAT, RESPONSES, ANTHROPIC = APIS = ("openai-chat", "openai-responses", "anthropic-messages")
GEMINI = "gemini"


def body(api, *items, **options):
    if api == GEMINI:
        return {"contents": list(items), **options}
    required = {"max_tokens": 4096} if api == ANTHROPIC else {}
    return {"model": "auto", **required, "input" if api == RESPONSES else "messages": list(items), **options}


def user(content="Go on."):
    return {"role": "user", "content": content}


def assistant(content="Done.", **fields):
    return {"role": "assistant", "content": content, **fields}


def text(words="Done."):
    return {"type": "text", "text": words}


def thinking(signature, words="Hm."):
    return {"type": "thinking", "thinking": words, "signature": signature}


def tool_use(call_id, kind="tool_use", name="bash", command="ls"):
    return {"type": kind, "id": call_id, "name": name, "input": {"command": command}}


def tool_result(call_id, content="ok", **fields):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **fields}


def _function(command):
    return {"name": "bash", "arguments": f'{{"command": "{command}"}}'}


def chat_call(call_id, signature=None, command="ls"):
    extra = {"extra_content": {"google": {"thought_signature": signature}}} if signature else {}
    return {"id": call_id, "type": "function", "function": _function(command), **extra}


def chat_result(call_id, content="ok"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def reasoning(encrypted, words="Hm.", item_id="rs_1"):
    summary = [{"type": "summary_text", "text": words}]
    return {"type": "reasoning", "id": item_id, "summary": summary, "encrypted_content": encrypted}


def function_call(call_id, command="ls", **fields):
    return {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, **_function(command), **fields}


def function_output(call_id, output="ok"):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


def output_message(words="Done.", **fields):
    content = [{"type": "output_text", "text": words, "annotations": []}]
    return {"type": "message", "id": "msg_1", "status": "completed", **assistant(content), **fields}


class Exchange(NamedTuple):
    """An assistant turn and the client's reply: a tool result if there is a call, or else a user message."""

    signature: str = ""
    call_id: str = ""
    thought: str = "Hm."
    says: str = "Done."
    command: str = "ls"
    reply: str = "Go on."


def _chat(turn):
    fields = {"thinking_blocks": [thinking(turn.signature, turn.thought)]} if turn.signature else {}
    if not turn.call_id:
        return [assistant(turn.says, **fields), user(turn.reply)]
    calls = [chat_call(turn.call_id, command=turn.command)]
    return [assistant(turn.says or None, tool_calls=calls, **fields), chat_result(turn.call_id, turn.reply)]


def _responses(turn):
    items = [reasoning(turn.signature, turn.thought, f"rs_{turn.call_id}")] if turn.signature else []
    items += [output_message(turn.says, id=f"msg_{turn.call_id or turn.signature or 1}")] if turn.says else []
    if not turn.call_id:
        return [*items, user(turn.reply)]
    return [*items, function_call(turn.call_id, turn.command), function_output(turn.call_id, turn.reply)]


def _anthropic(turn):
    blocks = [thinking(turn.signature, turn.thought)] if turn.signature else []
    blocks += [text(turn.says)] if turn.says else []
    if not turn.call_id:
        return [assistant(blocks), user(turn.reply)]
    call = tool_use(turn.call_id, command=turn.command)
    return [assistant([*blocks, call]), user([tool_result(turn.call_id, turn.reply)])]


def by(role, *parts):
    return {"role": role, "parts": list(parts)}


def _gemini(turn):
    parts = [{"text": turn.says}] if turn.says else []
    parts += [{"functionCall": {"name": "bash", "args": {"command": turn.command}}}] if turn.call_id else []
    if turn.signature:
        parts = [
            {"text": turn.thought, "thought": True},
            *parts[:-1],
            {**parts[-1], "thoughtSignature": turn.signature},
        ]
    reply = (
        {"functionResponse": {"name": "bash", "response": {"output": turn.reply}}}
        if turn.call_id
        else {"text": turn.reply}
    )
    return [by("model", *parts), by("user", reply)]


_SPELLINGS = {CHAT: _chat, RESPONSES: _responses, ANTHROPIC: _anthropic, GEMINI: _gemini}


def conversation(api, exchanges, opening="Fix the parser."):
    first = by("user", {"text": opening}) if api == GEMINI else user(opening)
    return body(api, first, *[item for turn in exchanges for item in _SPELLINGS[api](turn)])


def response(api, turn):
    """The one that the turn came in."""
    *made, _ = _SPELLINGS[api](turn)
    if api == RESPONSES:
        return {"id": f"resp_{turn.call_id or turn.signature}", "output": made}
    return {CHAT: {"choices": [{"message": made[0]}]}, GEMINI: {"candidates": [{"content": made[0]}]}}.get(api, made[0])
