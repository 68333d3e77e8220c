"""The text of a history, whether it is neutral messages or a provider's request body."""

from harness.policy.wire import History, items_of


def system_prompt(history: History) -> str:
    """The system prompt that these messages, or this request body, really deliver."""
    return "\n\n".join(filter(None, (item.text for item in items_of(history) if item.kind == "prompt")))


def opening_text(history: History) -> str:
    return next((item.text for item in items_of(history) if item.kind == "user"), "")
