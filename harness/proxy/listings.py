"""The shape of a list of models in each API, and its pages."""

from typing import Any
from urllib.parse import parse_qsl, urlencode

from harness.policy import Api, api_error

Entry = dict[str, Any]

_MAX_PAGE = 1000
_PAGING = ("limit", "after_id", "before_id", "pageSize", "pageToken", "page_size", "page_token")
_GEMINIS_METHODS = ("generateContent", "countTokens")


def entries_in(api: Api, page: dict[str, Any]) -> dict[str, Entry]:
    """By the model's name. Codex's own backend has a list of another form, whose entries have a `slug`."""
    if api == "gemini":
        return {name.removeprefix("models/"): entry for name, entry in _by("name", page.get("models")).items()}
    return _by("slug", page.get("models")) | _by("id", page.get("data"))


def entry_for(api: Api, name: str, known: Entry) -> Entry:
    """What a backend has said of the model, under the client's name for it, with every field that the SDKs need."""
    if api == "gemini":
        return {"displayName": name, "supportedGenerationMethods": _GEMINIS_METHODS, **known, "name": f"models/{name}"}
    if api == "anthropic-messages":
        return {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", **known, "id": name}
    return {"object": "model", "created": 0, "owned_by": "unknown", **known, "id": name}


def query_for_a_page(api: Api, query: str, previous: dict[str, Any] | None) -> str | None:
    """The query for a backend's first page, or for the one after `previous`. It is None after the last."""
    own = [pair for pair in query.split("&") if pair and pair.partition("=")[0] not in _PAGING]
    paging: dict[str, object] = {}
    if api == "gemini":
        paging = {"pageSize": _MAX_PAGE}
    elif api == "anthropic-messages":
        paging = {"limit": _MAX_PAGE}
    if previous is not None:
        if api == "gemini" and previous.get("nextPageToken"):
            paging["pageToken"] = previous["nextPageToken"]
        elif api == "anthropic-messages" and previous.get("has_more") and previous.get("last_id"):
            paging["after_id"] = previous["last_id"]
        else:
            return None
    return "&".join(filter(None, [*own, urlencode(paging)]))


def page_of(api: Api, query: str, models: dict[str, Entry]) -> dict[str, Any]:
    """The page that the client's query asks for. Without a size, that is all. Raises `UnservedError`."""
    asked = dict(parse_qsl(query))
    names = list(models)
    if api == "gemini":
        rest = _after(names, asked.get("pageToken") or asked.get("page_token"))
        shown = rest[: _size(api, asked.get("pageSize") or asked.get("page_size"))]
        more = {"nextPageToken": shown[-1]} if shown != rest else {}
        return {"models": [entry_for(api, name, models[name]) for name in shown], **more}
    if api == "anthropic-messages":
        step = -1 if asked.get("before_id") else 1
        rest = _after(names[::step], asked.get("before_id") or asked.get("after_id"))
        shown = rest[: _size(api, asked.get("limit"))][::step]
        return {
            "data": [entry_for(api, name, models[name]) for name in shown],
            "has_more": len(shown) < len(rest),
            "first_id": shown[0] if shown else None,
            "last_id": shown[-1] if shown else None,
        }
    page = {"object": "list", "data": [entry_for(api, name, entry) for name, entry in models.items()]}
    for_codex = [entry | {"slug": name} for name, entry in models.items() if "slug" in entry]
    return page | {"models": for_codex} if for_codex else page


def _by(field: str, entries: object) -> dict[str, Entry]:
    objects = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
    return {entry[field]: entry for entry in objects if isinstance(entry.get(field), str)}


def _after(names: list[str], last: str | None) -> list[str]:
    """A model that has gone since the last page ends the list. To start again could keep a client paging for ever."""
    if not last:
        return names
    return names[names.index(last) + 1 :] if last in names else []


def _size(api: Api, stated: str | None) -> int | None:
    if stated and not (stated.isascii() and stated.isdigit() and len(stated) < 10):
        raise api_error(api, 400, "bad_request", "The size of a page must be a whole number.")
    return int(stated or 0) or None
