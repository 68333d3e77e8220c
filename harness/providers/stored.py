"""What clients call beside the four APIs: counting tokens, conversations, compaction, and fetching by id."""

import re
from collections.abc import Callable

from harness.providers import responses
from harness.providers.apis import APIS, reply_parts
from harness.providers.issued import BackendContext, Issue, key_of
from harness.providers.limits import prompt_tokens
from harness.providers.parts import Api, Json, Part, RefusalError, listed, mapping, of_kind, shaped

_COUNTS: dict[str, Api] = {
    "/messages/count_tokens": "anthropic-messages",
    ":countTokens": "gemini",
    "/responses/input_tokens": "openai-responses",
}
_BY_ID = re.compile(r"/(responses|conversations)/([^/]+)(?:/(cancel|input_items|items)(?:/([^/]+))?)?$")

Handler = Callable[[Json, BackendContext], Json]


def endpoint_at(method: str, path: str, query: dict[str, str]) -> tuple[Api, Handler] | None:
    """The handler of such an endpoint, and the API in whose shape it gives errors."""
    if method == "POST" and (api := next((api for end, api in _COUNTS.items() if path.endswith(end)), None)):
        return api, lambda body, _: count_tokens(api, body)
    if method == "POST" and path.endswith(("/conversations", "/responses/compact")):
        return "openai-responses", _compact if path.endswith("compact") else _new_conversation
    if by_id := _BY_ID.search(path):
        return "openai-responses", lambda body, context: _by_id(method, by_id, query, body, context)
    return None


def count_tokens(api: Api, body: Json) -> Json:
    tokens = max(prompt_tokens(APIS[api].read(mapping(body, "generateContentRequest") or body)), 1)
    if api == "openai-responses":
        return {"object": "response.input_tokens", "input_tokens": tokens}
    return {"totalTokens" if api == "gemini" else "input_tokens": tokens}


def _compact(body: Json, context: BackendContext) -> Json:
    """What the user said stays, and one encrypted item stands for the rest."""
    parts = responses.read(body)
    responses.check(body, parts, context)
    said = [responses.with_id({"role": "user", "content": part.text}, context) for part in of_kind(parts, "user")]
    encrypted = responses.compaction(context)
    tokens = prompt_tokens(parts)
    for part in of_kind(reply_parts("openai-responses", {"output": [encrypted]}), "held", "item"):
        context.register(part)
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1, **details}
    return {
        "id": context.serial("resp_"),
        "object": "response.compaction",
        "created_at": 1,
        "output": [*said, encrypted],
        "usage": usage,
    }


def _new_conversation(body: Json, context: BackendContext) -> Json:
    issue = context.register(Part("held", "conversation", token=context.serial("conv_")))
    issue.whole = {
        "id": issue.part.token,
        "object": "conversation",
        "created_at": 1,
        "metadata": mapping(body, "metadata"),
    }
    _add_items(issue, body, context)
    return issue.whole


def _add_items(conversation: Issue, body: Json, context: BackendContext) -> list[Json]:
    added = [responses.with_id(item, context) for item in shaped(listed(body, "items"), list[Json])]
    _set_items(conversation, conversation.items + added)
    return added


def _set_items(conversation: Issue, items: list[Json]) -> None:
    said = of_kind(responses.read({"input": items}), "user", "text", "call", "result", "reasoning", "file")
    conversation.items = items
    conversation.history = tuple(said)


def _by_id(method: str, place: re.Match[str], query: dict[str, str], body: Json, context: BackendContext) -> Json:
    collection, name, below, item_id = place.groups()
    part = Part("held", token=name)
    noun = collection.removesuffix("s")
    if not context.owns(part) or (issue := context.issued.by_key[key_of(part)]).whole.get("object") != noun:
        raise RefusalError("unknown-id", f"{noun.title()} with id '{name[:200]}' not found.", status=404)
    if item_id and not any(item.get("id") == item_id for item in issue.items):
        raise RefusalError("unknown-id", f"Item with id '{item_id[:200]}' not found.", status=404)
    match method, noun, below:
        case "DELETE", _, None:
            del context.issued.by_key[key_of(part)]
            return {"id": name, "object": f"{noun}.deleted", "deleted": True}
        case ("GET", _, None) | ("POST", "response", "cancel"):
            return issue.whole
        case "POST", "conversation", None:
            issue.whole = issue.whole | {"metadata": mapping(body, "metadata")}
            return issue.whole
        case "POST", "conversation", "items":
            return _page(_add_items(issue, body, context), {"order": "asc", "limit": "100"})
        case "DELETE", "conversation", "items" if item_id:
            _set_items(issue, [item for item in issue.items if item.get("id") != item_id])
            return issue.whole
        case "GET", "conversation", "items" if item_id:
            return next(item for item in issue.items if item.get("id") == item_id)
        case "GET", _, "items" | "input_items":
            issue.items = [responses.with_id(item, context) for item in issue.items]
            return _page(issue.items, query)
    raise RefusalError("unknown-path", f"No such endpoint: {method} {place.string[:200]}", status=404)


def _page(items: list[Json], query: dict[str, str]) -> Json:
    """Newest first, and 20 at a time, unless the query says otherwise."""
    items = items if query.get("order") == "asc" else items[::-1]
    ids = [item.get("id") for item in items]
    start = ids.index(query["after"]) + 1 if "after" in query and query["after"] in ids else 0
    limit = query.get("limit", "")
    end = start + (int(limit) if re.fullmatch("[0-9]{1,3}", limit) else 20)
    shown = ids[start:end]
    return {
        "object": "list",
        "data": items[start:end],
        "first_id": shown[0] if shown else None,
        "last_id": shown[-1] if shown else None,
        "has_more": end < len(items),
    }
