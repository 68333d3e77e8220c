"""What the clouds that run Claude have in common."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from harness.policy import Reply, api_error

BETA_HEADER = "anthropic-beta"
VERSION_HEADER = "anthropic-version"

_FIRST_VERSION = "2023-06-01"
_NEVER_THERE = {"web_fetch": "web fetch", "code_execution": "code execution", "mcp_toolset": "the MCP connector"}
_FIELDS = {"mcp_servers": "the MCP connector", "container": "containers"}
_SOURCES = {"file": "files", "url": "sources by URL"}
_MAX_DEPTH = 3


def version_for(headers: Mapping[str, str], its_first: str) -> str:
    """Each cloud has a name of its own for the API's first version, and none for the later ones."""
    version = headers.get(VERSION_HEADER, _FIRST_VERSION)
    return its_first if version == _FIRST_VERSION else version


def betas_in(headers: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, headers.get(BETA_HEADER, "").split(",")))))


def lacking(body: Mapping[str, Any], more_tools: Mapping[str, str]) -> str:
    """The first feature in the body that no cloud has, or that is one of those tools, by the start of its type."""
    tools = {**_NEVER_THERE, **more_tools}
    types = [str(tool.get("type")) for tool in _objects(body.get("tools"))]
    found = [feature for start, feature in tools.items() for kind in types if kind.startswith(start)]
    found += [feature for field, feature in _FIELDS.items() if body.get(field)]
    return next(iter(found), "") or next(_stored_sources(body.get("messages"), _MAX_DEPTH), "")


def error_reply(status: int, headers: Mapping[str, str], message: str, details: object = None) -> Reply:
    """An error of the cloud's own, in the shape that Messages has. Its `details` may hold a code or a wait."""
    anthropics_status = 529 if status == 503 else status  # A cloud that is overloaded says 503.
    error = json.loads(api_error("anthropic-messages", anthropics_status, "backend_error", message).body)
    if details:
        error["error"]["details"] = details
    return Reply(status=status, headers=with_type(headers, "application/json"), body=json.dumps(error).encode())


def with_type(headers: Mapping[str, str], content_type: str) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()} | {"content-type": content_type}


def _stored_sources(entries: object, depth: int) -> Iterator[str]:
    for entry in _objects(entries):
        source = entry.get("source")
        if isinstance(source, dict) and (feature := _SOURCES.get(str(source.get("type")))):
            yield feature
        elif entry.get("type") == "container_upload":
            yield "files"
        elif depth and isinstance(content := entry.get("content"), list):
            yield from _stored_sources(content, depth - 1)


def _objects(entries: object) -> list[dict[str, Any]]:
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
