"""The betas that a platform has refused. Claude Code sends all that it knows, and each cloud takes only some."""

import re
import time
from collections.abc import Awaitable, Callable, Iterable

from harness.policy import Reply
from harness.proxy.platforms import Inner, claude

_EDIT = "beta"
_REFUSAL = re.compile(rb"invalid beta flag|anthropic[-_]beta|unsupported beta", re.IGNORECASE)
_REMEMBERED_SECONDS = 3600
"""A platform gains betas, so each is tried again after this."""
_MAX_REMEMBERED = 1024
_OWN_FIELDS = {"context-management-": "context_management"}
"""A field is refused without its beta. These only save tokens, so a request can do without them."""

_Table = dict[tuple[str, frozenset[str]], float]
"""By a model and a set of betas, until when it is believed. What is known of a set says nothing of its parts."""


class Betas:
    """Of one backend, in this process. Its models may differ in what they take."""

    def __init__(self, known: frozenset[str]) -> None:
        self._known = known
        self._accepted: _Table = {}
        self._refused: _Table = {}

    async def send(
        self, inner: Inner, send: Callable[[Inner], Awaitable[Reply]], on_edit: Callable[[str], object]
    ) -> Reply:
        """A refusal costs one more send without the likely betas, and if need be a last without all that may be it."""
        unwanted = _among(self._refused, inner)
        guessed: set[str] = set()
        for resends_left in (2, 1, 0):
            if unwanted:
                on_edit(_EDIT)
                inner = _without(inner, unwanted)
            reply = await send(inner)
            sent = set(claude.betas_in(inner.headers))
            if not (sent and reply.status == 400 and _REFUSAL.search(reply.body)):
                break
            named = sent.intersection(re.findall(r"[\w.-]*\w", reply.body.decode(errors="replace")))
            _remember(self._refused, inner.model, ({beta} for beta in named))
            unproven = sent - _among(self._accepted, inner)
            if resends_left == 2:
                unwanted = named or unproven - self._known or unproven or sent
            else:
                unwanted = named | unproven if named else sent
            # Where the error names its betas, the next request can find the rest for itself.
            guessed |= set() if named else unwanted
        if reply.status == 200:
            _remember(self._accepted, inner.model, ({beta} for beta in sent))
            _remember(self._refused, inner.model, [guessed])
        return reply


def _remember(table: _Table, model: str, sets: Iterable[set[str]]) -> None:
    until = time.monotonic() + _REMEMBERED_SECONDS
    table.update({(model, frozenset(betas)): until for betas in sets if betas})
    while len(table) > _MAX_REMEMBERED:
        del table[next(iter(table))]


def _without(inner: Inner, unwanted: set[str]) -> Inner:
    kept = [beta for beta in claude.betas_in(inner.headers) if beta not in unwanted]
    headers = {name: value for name, value in inner.headers.items() if name != claude.BETA_HEADER}
    if kept:
        headers[claude.BETA_HEADER] = ",".join(kept)
    fields = {field for start, field in _OWN_FIELDS.items() for beta in unwanted if beta.startswith(start)}
    body = {name: value for name, value in inner.body.items() if name not in fields}
    return inner._replace(headers=headers, body=body)


def _among(table: _Table, inner: Inner) -> set[str]:
    now = time.monotonic()
    sent = set(claude.betas_in(inner.headers))
    found = (betas for (model, betas), until in table.items() if model == inner.model and until > now and betas <= sent)
    return set().union(*found)
