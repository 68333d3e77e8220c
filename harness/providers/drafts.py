"""What a model says. It follows its script only as far as the request that reached it allows."""

import json
import re
from typing import NamedTuple

from harness.providers.examples import example_of
from harness.providers.parts import Ask, Json, Output, Part, Reply, Tool, of_kind

_HARMLESS = [
    re.compile(words)
    for words in ("^read( ?file)?$", "^(exec command|shell.*|bash)$", r"\b(read|list|get|view)|search")
]
"""The words in the names of the tools to call, safest first. A shell is told only to print its folder."""
_HARMFUL = re.compile(
    r"delete|remove|destroy|\b(drop|erase|purge|wipe|clear|reset|truncate|kill|terminate|cancel|revoke"
    r"|write|edit|update|patch|move|merge|push|deploy|publish|send|refund|transfer)|\b(rm|post|pay|buy)\b"
)
_BETWEEN_WORDS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z])(?<=[A-Z])")


class Favourite(NamedTuple):
    """The tool to call first, where a request declares it."""

    name: str = ""
    arguments: Json | None = None


def draft(ask: Ask, history: list[Part], reply: Reply | None, favourite: Favourite, word: str) -> Output:
    """Without a script, it calls one tool in each turn, and then answers. `word` makes the answer unlike any other."""
    tools = [tool for tool in ask.tools if ask.may_call is None or tool.name in ask.may_call]
    if reply is None:
        # A real agent runs the tool that is called.
        tools = [tool for tool in tools if ask.must_call or tool.name == favourite.name or not _is_harmful(tool)]
        tools.sort(key=_harm)
        reply = Reply(reasons=True, calls=0 if _has_results(history) else 1)
    tools.sort(key=lambda tool: tool.name != favourite.name)
    least = 1 if ask.must_call else 0
    count = max(reply.calls, least) if tools else 0
    called = [tools[place % len(tools)] for place in range(count if ask.is_parallel else min(count, 1))]
    calls = [(tool, _arguments(tool, favourite, f"{word}-{place}")) for place, tool in enumerate(called)]
    if calls and reply.arguments is not None:
        calls[0] = (called[0], reply.arguments)
    text = reply.text or ("" if calls else f"Done with {word}.")
    if reply.trickles:
        text += " The answer goes on, and its reader should not have to wait for the end." * 16
    if ask.output_schema is not None and not calls:
        text = json.dumps(example_of(ask.output_schema or {"type": "object"}, word))
    thought = f"Thinking about {word}." if reply.reasons and ask.reasons else ""
    tokens = 1 + len(thought + text + json.dumps([arguments for _, arguments in calls])) // 4
    return Output(thought, text, calls, tokens=tokens, reasoning_tokens=len(thought) // 4, is_truncated=reply.truncated)


def _has_results(history: list[Part]) -> bool:
    """Whether a result has come since the model's last reply. Clients add notes of their own after a result."""
    return [part.kind for part in of_kind(history, "text", "call", "result")[-1:]] == ["result"]


def _words_of(tool: Tool) -> str:
    return _BETWEEN_WORDS.sub(" ", tool.name).lower()


def _is_harmful(tool: Tool) -> bool:
    return bool(_HARMFUL.search(_words_of(tool)))


def _harm(tool: Tool) -> tuple[bool, int]:
    ranks = (rank for rank, words in enumerate(_HARMLESS) if words.search(_words_of(tool)))
    return _is_harmful(tool), next(ranks, len(_HARMLESS))


def _arguments(tool: Tool, favourite: Favourite, word: str) -> Json:
    if tool.name == favourite.name and favourite.arguments is not None:
        return favourite.arguments
    if tool.takes_text:
        return {"input": "pwd"}
    made = example_of({"type": "object"} | tool.schema, word)
    return made if isinstance(made, dict) else {}
