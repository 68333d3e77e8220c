"""Identity from HTTP headers."""

from collections.abc import Mapping, Sequence

from harness.policy._request import Identity


def read_headers(
    headers: Mapping[str, str],
    *,
    session: str | Sequence[str] = "x-session-id",
    conversation: str | Sequence[str] = "x-conversation-id",
    agent: str | Sequence[str] = "x-agent-id",
) -> Identity:
    """Each keyword names a header, or several of which the first that is not blank wins. Names ignore case."""
    present = {name.lower(): value.strip() for name, value in headers.items() if value and value.strip()}

    def first(names: str | Sequence[str]) -> str | None:
        wanted = [names] if isinstance(names, str) else names
        return next((present[name.lower()] for name in wanted if name.lower() in present), None)

    return Identity(session=first(session), conversation=first(conversation), agent=first(agent))
