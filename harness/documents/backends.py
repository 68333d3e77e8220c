"""How a file names a backend: by the base URL of its API, and by the variable that holds its key, never by the key."""

import os
import re
from collections.abc import Iterator

from harness.documents.flaw import Flaw
from harness.documents.positions import Path
from harness.support.addresses import address_of

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]\w{0,29}", re.ASCII)
"""A long name in mixed case is more likely a key that was pasted in, which must not be shown."""
_ENDPOINT = re.compile(r"(?<!/)(/chat/completions|/responses|/messages|/models/[^/]+:\w+)/*$")


def secret(variable: str) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def secret_flaws(path: Path, variable: str, *, must_be_set: bool) -> Iterator[Flaw]:
    if not variable:
        return
    if not _VARIABLE.fullmatch(variable):
        yield Flaw(path, f"{path[-1]} must be the name of an environment variable", "such as MY_KEY, without a $")
    elif must_be_set and not secret(variable):
        yield Flaw(path, f"the environment variable {variable} is not set", f"export {variable}=...")
    elif must_be_set and not (secret(variable).isascii() and secret(variable).isprintable()):
        yield Flaw(path, f"the environment variable {variable} holds a character that no key has")


def url_flaws(url: str, *, example: str) -> Iterator[Flaw]:
    if address_of(url) is None:
        hint = f"such as {example}; a key goes in the variable that key_env names"
        yield Flaw(("url",), "the url must be http or https, without a password or a query", hint)
    elif endpoint := _ENDPOINT.search(url):
        yield Flaw(("url",), "the url must be the API's base, and not one endpoint", f"leave out {endpoint[1]}")
