"""The headers in which real clients send their ids."""

from harness.corpus.model import Client
from harness.policy import Identity
from harness.targets.events import speaker


def headers_of(client: Client, identity: Identity) -> dict[str, str]:
    """Each has fewer ids than a corpus, so a thread is whatever the client would make of it."""
    session, conversation, agent, _ = speaker(identity)
    root = f"{session}-{conversation}"
    thread, parent = (f"{root}-{agent}", root) if agent else (root, "")
    headers: dict[Client, dict[str, str]] = {
        "claude-code": {"x-claude-code-session-id": root, "x-claude-code-agent-id": agent},
        "codex": {"session-id": session, "thread-id": thread, "x-codex-parent-thread-id": parent},
        "opencode": {"x-session-affinity": thread, "x-session-id": thread, "x-parent-session-id": parent},
    }
    return {name: value for name, value in headers.get(client, {}).items() if value}
