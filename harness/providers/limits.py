"""What a request asks of a backend, and the refusals of one that is too small or too plain for it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from harness.providers.parts import Api, Backend, Json, Part, RefusalError, dig, listed, of_kind, string

_BY_TYPE = {
    **dict.fromkeys(("image", "image_url", "input_image", "computer_screenshot"), "images"),
    **dict.fromkeys(("document", "document_url", "file", "input_file"), "documents"),
    "input_audio": "audio",
    "tool_reference": "tool_reference",
}
_BY_MIME_TYPE = {"image": "images", "audio": "audio", "application": "documents", "text": "documents"}
_HOLD_PARTS = (
    *("messages", "input", "contents"),
    *("content", "output", "parts", "tool_references", "functionResponse", "function_response"),
    *("inlineData", "inline_data", "fileData", "file_data"),
)
_TOO_LONG = {
    "anthropic-messages": "prompt is too long: {tokens} tokens > {window} maximum",
    "gemini": "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).",
}
_TOO_LONG_ELSEWHERE = "This model's maximum context length is {window} tokens. However, you requested {tokens} tokens."


def prompt_tokens(parts: list[Part]) -> int:
    """An emulator's tokenizer: four characters of what was said, thought, called or returned."""
    return sum(len(part.text) for part in of_kind(parts, "system", "user", "text", "call", "result", "reasoning")) // 4


def output_tokens(body: Json) -> int:
    settings = [body, body.get("generationConfig"), body.get("generation_config")]
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
    return max([0, *(asked for one in settings for name in names if isinstance(asked := dig(one, name), int))])


def tokens_in_window(api: Api, body: Json, prompt: int, dialect: str | None, most_output: int | None) -> int:
    """Gemini and Claude limit the input alone. A history that may be truncated always fits."""
    if api == "openai-responses" and body.get("truncation") == "auto":
        return 0
    if api in ("gemini", "anthropic-messages") or dialect in ("gemini", "anthropic"):
        return prompt
    asked = output_tokens(body)
    return prompt + (min(asked, most_output) if most_output else asked)


def needs_of(body: Json, parts: list[Part]) -> set[str]:
    needs = {need for node in nodes_of(body) if (need := _need_of(node))}
    if listed(body, "tools") or listed(body, "functions") or of_kind(parts, "call"):
        needs.add("tools")
    spoken = of_kind(parts, "user", "text", "call", "result", "server_call", "server_result")
    ending = [part for part in spoken if part.message == spoken[-1].message]
    resumes = "resumption" in body or any(part.text == "credit" for part in of_kind(parts, "held"))
    if ending and all(part.kind == "text" and not part.interim for part in ending) and not resumes:
        needs.add("prefill")
    return needs


def images_in(body: Json) -> list[str]:
    """Returns each image as the JSON text of the object that holds its data."""
    return [json.dumps(node) for node in nodes_of(body) if _need_of(node) == "images"]


def _need_of(node: Json) -> str | None:
    mime_type = string(node, "mimeType") or string(node, "mime_type")
    return _BY_TYPE.get(string(node, "type")) or _BY_MIME_TYPE.get(mime_type.partition("/")[0])


def nodes_of(body: Json) -> Iterator[Json]:
    unread: list[Any] = [body]
    while unread:
        if isinstance(node := unread.pop(), list):
            unread += node
        elif isinstance(node, dict):
            yield node
            # A call's `input` is its arguments, which may look like anything.
            unread += [node[field] for field in _HOLD_PARTS if field in node and (field != "input" or node is body)]


def betas_in(headers: Mapping[str, str]) -> list[str]:
    return headers.get("anthropic-beta", "").replace(",", " ").split()


def refused_betas(headers: Mapping[str, str], backend: Backend) -> list[str]:
    return [beta for beta in betas_in(headers) if beta in backend.refused_betas]


def check_betas(headers: Mapping[str, str], backend: Backend) -> None:
    if refused := refused_betas(headers, backend):
        names = ", ".join(f"`{beta}`" for beta in refused)
        raise RefusalError("anthropic-beta", f"Unexpected value(s) {names} for the `anthropic-beta` header.")


def check_limits(api: Api, body: Json, parts: list[Part], backend: Backend) -> None:
    if backend.capabilities is not None and (lacking := needs_of(body, parts).difference(backend.capabilities)):
        raise RefusalError("capability", f"This model does not support {', '.join(sorted(lacking))}.")
    most = backend.max_output_tokens
    if most and (asked := output_tokens(body)) > most:
        raise RefusalError("output-limit", f"max_tokens is too large: {asked}. This model supports at most {most}.")
    tokens = tokens_in_window(api, body, prompt_tokens(parts), backend.dialect, most)
    if (window := backend.context_window) and tokens > window:
        message = _TOO_LONG.get(api, _TOO_LONG_ELSEWHERE).format(tokens=tokens, window=window)
        raise RefusalError("context-window", message, code="context_length_exceeded")
