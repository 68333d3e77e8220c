"""A file gives the base URL of an API, to which each request adds its own path."""

import re
from collections.abc import Iterator

from harness.documents.flaw import Flaw
from harness.support.addresses import address_of

_ENDPOINT = re.compile(r"(?<!/)(/chat/completions|/responses|/messages|/models/[^/]+:\w+)/*$")


def url_flaws(url: str, *, example: str) -> Iterator[Flaw]:
    if address_of(url) is None:
        hint = f"such as {example}; a key goes in the variable that key_env names"
        yield Flaw(("url",), "the url must be http or https, without a password or a query", hint)
    elif endpoint := _ENDPOINT.search(url):
        yield Flaw(("url",), "the url must be the API's base, and not one endpoint", f"leave out {endpoint[1]}")
