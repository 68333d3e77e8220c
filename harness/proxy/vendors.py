"""Whose API a backend probably has, where it does not state its `apis`.

A request that names no model, such as an upload, has no route to tell that.
"""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlsplit

from harness.policy import Api
from harness.proxy.file import ProxyFile

Vendor = Literal["openai", "anthropic", "google"]

_OF_APIS: dict[Api, Vendor] = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "anthropic-messages": "anthropic",
    "gemini": "google",
}
_OF_HOSTS: dict[str | None, Vendor] = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "generativelanguage.googleapis.com": "google",
}
_WORDS: dict[Vendor, re.Pattern[str]] = {
    "openai": re.compile(r"openai|gpt|codex|\bo\d", re.IGNORECASE),
    "anthropic": re.compile(r"anthropic|claude|opus|sonnet|haiku", re.IGNORECASE),
    "google": re.compile(r"gemini", re.IGNORECASE),
}


class Vendors:
    def __init__(self, file: ProxyFile) -> None:
        self._known: dict[str, Vendor] = {}
        self._guessed: dict[str, set[Vendor]] = {}
        for name, backend in file.backends.items():
            if backend.states_its_apis:
                continue
            url = urlsplit(backend.url)
            if url.hostname in _OF_HOSTS and "openai" not in url.path:
                self._known[name] = _OF_HOSTS[url.hostname]
            patterns = [pattern for pattern, route in file.routes.items() if name in route.to + route.fallback]
            words = " ".join([name, url.path, backend.dialect or "", backend.model, *(backend.models or ()), *patterns])
            self._guessed[name] = {vendor for vendor, pattern in _WORDS.items() if pattern.search(words)}

    def that_may_have(self, api: Api, names: Iterable[str]) -> list[str]:
        """All but those at another vendor's own host."""
        return [name for name in names if self._known.get(name, _OF_APIS[api]) == _OF_APIS[api]]

    def that_seem_to_lack(self, api: Api, names: Iterable[str]) -> list[str]:
        """Those of which the file speaks only in other vendors' words. Any of them may yet be a gateway."""
        guesses = {name: self._guessed.get(name) for name in names if name not in self._known}
        return [name for name, vendors in guesses.items() if vendors and _OF_APIS[api] not in vendors]
