"""Coding agents' conversations of real size: 100 rounds make about 420 KB, the median request of a real session.

    conversation = Conversation(ANTHROPIC, "first", rounds=100)
    turn = conversation.first_turn()  # Serve this once, so that the history has an issuer.
    turn = conversation.next_turn()  # Each of these is one round longer than the last.

A turn has the request's `headers` and `body`, and the `answer` that the backend must give, since the next turn has it
in its history. The same arguments always make the same conversation.
"""

import base64
import random
import uuid
from typing import NamedTuple

from msgspec import json

from tests.policy.wire import bodies
from tests.policy.wire.bodies import ANTHROPIC, CHAT, GEMINI, RESPONSES, Exchange

MODEL = "mock"
PATHS = {CHAT: "/v1/chat/completions", ANTHROPIC: "/v1/messages"}

_ROUNDS_IN_A_TASK = 12
_VOCABULARY = (
    "the a of to in that is it and not with for when before after should fails returns reads parser lexer token name "
    "argument keyword error test module import value scope position branch cache request handler change file line"
)
_WORDS = _VOCABULARY.split()
_CODE = (
    '    token = self.expect("{0}", at={1})',
    "    if {0} is not None and len({0}) > {1}:",
    '        raise ValueError(f"bad {0}: {{{0}!r}}")',
    "def read_{0}(self, limit={1}):",
    "    # The {0} comes first.",
    "",
)


class Turn(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes
    answer: bytes
    has_history: bool


class Conversation:
    """It starts with `rounds` in its history. With `brief`, its prompt and tools make about 1 KB, and not 34."""

    def __init__(self, api, name, rounds, *, brief=False):
        self.api = api
        self._chance = random.Random(f"{api} {name}")
        self.headers = {"content-type": "application/json", "x-session-id": str(uuid.UUID(bytes=self._bytes(16)))}
        self._prompt = self._prose(330 if brief else 12_000)
        self._settings = _settings(api, self._prompt, self._tools(brief))
        self._opening = self._prose(200)
        self.history = [
            self._exchange(ends_task=number % _ROUNDS_IN_A_TASK == _ROUNDS_IN_A_TASK - 1 and number < rounds - 1)
            for number in range(rounds)
        ]

    def request(self, history):
        body = bodies.conversation(self.api, history, self._opening) | self._settings
        if self.api == CHAT:
            body["messages"].insert(0, {"role": "system", "content": self._prompt})
        return body

    def grow(self):
        """Adds a round with a new call, and returns it."""
        self.history.append(self._exchange(ends_task=False))
        return self.history[-1]

    def first_turn(self):
        """Its one answer issues every call and signature of the history, which is far cheaper than playing it."""
        return self._turn([], self.history)

    def next_turn(self):
        history = list(self.history)
        return self._turn(history, [self.grow()])

    def _turn(self, history, issued):
        body = json.encode(self.request(history))
        whole_answer = {CHAT: _chat_answer, ANTHROPIC: _messages_answer}[self.api]
        answer = whole_answer(self._bytes(12).hex(), issued, prompt_tokens=len(body) // 4)
        return Turn(PATHS[self.api], self.headers, body, json.encode(answer), has_history=bool(history))

    def _exchange(self, ends_task):
        # Chat has no reasoning to send back, so its results are longer and its requests are as large.
        thinks = self.api != CHAT
        call_prefix = "toolu_" if self.api == ANTHROPIC else "call_"
        has_words = ends_task or self._chance.random() < 0.5
        result_size = self._size(150, 1880 if thinks else 3280, 20_000)
        return Exchange(
            signature=base64.b64encode(self._bytes(self._size(300, 850, 3000))).decode() if thinks else "",
            thought=self._prose(self._size(60, 350, 3000)),
            says=self._prose(self._size(40, 600 if ends_task else 110, 2000)) if has_words else "",
            call_id="" if ends_task else call_prefix + self._bytes(12).hex(),
            command=f"grep -rn -A{self._chance.randrange(99)} {self._chance.choice(_WORDS)} src/parser tests/parser",
            reply=self._prose(200) if ends_task else self._listing(result_size),
        )

    def _tools(self, brief):
        """Each is a name, a description and a schema."""
        if brief:
            return [("bash", self._prose(80), self._schema(["command"]))]
        tools = [("bash", self._prose(3000), self._schema(["command"]))]
        for number in range(15):
            tools.append((f"tool_{number}", self._prose(750), self._schema(["path", "pattern", "mode", "reason"])))
        return tools

    def _schema(self, names):
        properties = {name: {"type": "string", "description": self._prose(80)} for name in names}
        return {"type": "object", "properties": properties, "required": names[:1]}

    def _prose(self, size):
        return " ".join(self._chance.choices(_WORDS, k=size // 6)).capitalize() + "."

    def _listing(self, size):
        """Numbered source, with the quotes and line ends that JSON must escape."""
        first = self._chance.randrange(1, 900)
        lines = [
            f"{number}\t" + self._chance.choice(_CODE).format(self._chance.choice(_WORDS), number)
            for number in range(first, first + size // 34)
        ]
        # Real output is not all ASCII, and one such character makes Python widen the whole string.
        if self._chance.random() < 0.2:
            lines.append("… the rest is cut")
        return "\n".join(lines)

    def _size(self, least, mean, most):
        """Most are small and a few are large."""
        return min(most, least + int(self._chance.expovariate(1 / (mean - least))))

    def _bytes(self, count):
        return self._chance.randbytes(count)


def _settings(api, prompt, tools):
    """All of a request but its messages."""
    functions = [{"name": name, "description": words, "parameters": schema} for name, words, schema in tools]
    if api == CHAT:
        return {"model": MODEL, "tools": [{"type": "function", "function": function} for function in functions]}
    if api == RESPONSES:
        return {
            "model": MODEL,
            "instructions": prompt,
            "tools": [{"type": "function", **function} for function in functions],
            "store": False,
        }
    if api == GEMINI:
        return {"systemInstruction": {"parts": [{"text": prompt}]}, "tools": [{"functionDeclarations": functions}]}
    return {
        "model": MODEL,
        "max_tokens": 32_000,
        "thinking": {"type": "enabled", "budget_tokens": 16_000},
        "system": [{"type": "text", "text": prompt, "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": name, "description": words, "input_schema": schema} for name, words, schema in tools],
    }


def _chat_answer(name, exchanges, prompt_tokens):
    calls = [bodies.chat_call(one.call_id, command=one.command) for one in exchanges if one.call_id]
    message = bodies.assistant(exchanges[-1].says or None, tool_calls=calls)
    return {
        "id": f"chatcmpl-{name}",
        "object": "chat.completion",
        "created": 1767000000,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 60, "total_tokens": prompt_tokens + 60},
    }


def _messages_answer(name, exchanges, prompt_tokens):
    return {
        "id": f"msg_{name}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [block for one in exchanges for block in bodies.response(ANTHROPIC, one)["content"]],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 9, "cache_read_input_tokens": prompt_tokens, "output_tokens": 160},
    }
