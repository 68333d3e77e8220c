"""What Bedrock and Vertex do alike with Messages."""

from collections.abc import Iterator

from harness.providers.limits import nodes_of
from harness.providers.parts import Json, RefusalError, listed, string

LACKED_BY_BOTH = frozenset({"files", "URL sources", "code execution", "web fetch", "skills", "the MCP connector"})

_FEATURE_OF_SOURCE = {"file": "files", "url": "URL sources"}
_FEATURE_OF_TOOL = {
    "code_execution_": "code execution",
    "web_fetch_": "web fetch",
    "web_search_": "web search",
    "mcp_toolset": "the MCP connector",
}
_VERSIONS_OF_THE_API = {"bedrock-2023-05-31": "2023-06-01", "vertex-2023-10-16": "2023-06-01"}
_ENVELOPE = ("anthropic_version", "anthropic_beta")


def without_envelope(body: Json) -> Json:
    return {name: value for name, value in body.items() if name not in _ENVELOPE}


def headers_with(headers: dict[str, str], body: Json, betas: list[str]) -> dict[str, str]:
    """Puts the version and the betas into the headers, where Anthropic's own host has them."""
    version = string(body, "anthropic_version")
    moved = {"anthropic-version": _VERSIONS_OF_THE_API.get(version, version), "anthropic-beta": ",".join(betas)}
    kept = {name: value for name, value in headers.items() if name not in moved}
    return kept | {name: value for name, value in moved.items() if value}


def betas_in_body(body: Json) -> list[str]:
    return [str(beta) for beta in listed(body, "anthropic_beta")]


def check_version(body: Json) -> None:
    if not string(body, "anthropic_version"):
        raise RefusalError("platform-version", "anthropic_version: Field required")


def check_features(body: Json, lacked: frozenset[str]) -> None:
    if needed := lacked.intersection(features_of(body)):
        raise RefusalError("platform-feature", f"This platform does not support {', '.join(sorted(needed))}.")


def features_of(body: Json) -> Iterator[str]:
    for node in nodes_of(body):
        if feature := _FEATURE_OF_SOURCE.get(string(node, "source", "type")):
            yield feature
        if node.get("type") == "container_upload":
            yield "files"
    for tool in listed(body, "tools"):
        yield from (feature for start, feature in _FEATURE_OF_TOOL.items() if string(tool, "type").startswith(start))
    if listed(body, "container", "skills"):
        yield "skills"
    if listed(body, "mcp_servers"):
        yield "the MCP connector"
