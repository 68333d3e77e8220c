"""Messages in no provider's format."""

from collections.abc import Iterable, Iterator

from harness.policy.errors import PolicyError
from harness.policy.wire.facts import Message
from harness.policy.wire.items import Item


def read(messages: Iterable[Message], first_index: int = 0) -> Iterator[Item]:
    for index, message in enumerate(messages, first_index):
        if not isinstance(message, Message):
            raise PolicyError(f"messages[{index}]", f"must be a Message, not {type(message).__name__}")
        yield Item("size", len(message.text or ""))
        if message.role == "assistant":
            yield Item("answer", message.text)
            if message.tool_call_id:
                yield Item("call", message.tool_call_id)
        elif message.role == "tool":
            yield Item("result", message.tool_call_id)
        elif message.role == "user":
            yield Item("user", message.text)
        elif message.role in ("system", "developer"):
            yield Item("prompt", message.text)
        else:
            raise PolicyError(f"messages[{index}].role", f"{message.role!r} is not a role")
