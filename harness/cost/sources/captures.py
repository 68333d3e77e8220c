"""The captures that `import` reads. Their words give what two prompts share, and go no further."""

import json
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from harness.captures.conversations import Link, conversations
from harness.captures.corpus import Import, exchanges_in
from harness.captures.exchange import CapturedExchange
from harness.captures.privacy import Scrubber
from harness.captures.source import Source
from harness.cost.sessions import MAX_TOKENS, NONE, TracedRequest, TracedSession, session_of
from harness.providers.apis import parts_of, reply_parts
from harness.providers.limits import prompt_tokens
from harness.providers.parts import listed, mapping, of_kind
from harness.replay.reading import read_parts
from harness.support.problems import Problem

_CHARACTERS_PER_TOKEN = 4
_UNTIMED_SECONDS = (5, 25)
"""The pauses between requests that have no time. With equal ones, a round robin would meet each session in step."""
_RECENT = 8


class _Prompt(NamedTuple):
    hashes: list[int]
    """Of each piece, with the tools first, as a cache orders them."""
    ends: list[int]
    """The characters up to the end of each."""
    is_stored: bool


def read_captures(
    sources: Sequence[Source], damage: dict[str, list[Problem]], warnings: list[str]
) -> Iterator[TracedSession]:
    found = Import()
    exchanges = exchanges_in(sources, Scrubber(), found)
    damage |= found.damage
    has_dates = all(exchange.time is not None for exchange in exchanges)
    if not has_dates:
        warnings.append("A record of the capture has no time, so all pauses are made up, and no cache expires in one.")
    chance = random.Random(0)
    for links in conversations(exchanges):
        # A provider bills no request that it has failed.
        if served := [link for link in links if link.exchange.succeeded or link.exchange.status is None]:
            made_up = accumulate(chance.uniform(*_UNTIMED_SECONDS) for _ in served)
            times = [link.exchange.time or 0 for link in served] if has_dates else list(made_up)
            yield session_of(_requests(served, times), has_dates=has_dates)


def _requests(links: list[Link], times: list[float]) -> list[TracedRequest]:
    numbers = {link.exchange: number for number, link in enumerate(links)}
    prompts: list[_Prompt] = []
    requests: list[TracedRequest] = []
    for number, link in enumerate(links):
        exchange = link.exchange
        request, prompt = _read(exchange, times[number])
        parent = numbers.get(link.parent, NONE) if link.parent else NONE
        others = [other for other in (parent, *reversed(range(number)[-_RECENT:])) if other != NONE]
        shares = {other: _share(prompt, prompts[other]) * requests[other].input for other in others}
        if parent != NONE and prompt.is_stored:
            # Its history lies with the provider, and begins with all of its parent's.
            shares[parent] = requests[parent].input
            request.input += 0 if exchange.usage else requests[parent].input + requests[parent].output
        if shares:
            request.parent = max(shares, key=shares.__getitem__)
            request.shared = min(int(shares[request.parent]), request.input)
        prompts.append(prompt)
        requests.append(request)
    return requests


def _read(exchange: CapturedExchange, time: float) -> tuple[TracedRequest, _Prompt]:
    parts = parts_of(exchange.api, exchange.body)
    reply = reply_parts(exchange.api, exchange.response or {})
    pieces = [json.dumps(tool | {"cache_control": None}) for tool in map(mapping, listed(exchange.body, "tools"))]
    pieces += [part.text or part.token for part in parts]
    reading = read_parts(parts)
    ends = list(accumulate(map(len, pieces), initial=0))
    prompt = _Prompt(list(map(hash, pieces)), ends, is_stored=not reading.prefixes)
    usage = exchange.usage
    request = TracedRequest(
        time=time,
        input=min(usage.prompt, MAX_TOKENS) if usage else prompt.ends[-1] // _CHARACTERS_PER_TOKEN,
        output=min(usage.output, MAX_TOKENS) if usage else prompt_tokens(reply),
        model=exchange.requested,
        agent=exchange.identity.agent or "",
        in_loop=reading.tool_loop,
        calls=bool(of_kind(reply, "call")),
        thinks=bool(of_kind(reply, "reasoning")),
        streams=exchange.body.get("stream") is True,
    )
    return request, prompt


def _share(prompt: _Prompt, earlier: _Prompt) -> float:
    """How much of the earlier prompt this one begins with, from 0 to 1."""
    pairs = zip(prompt.hashes, earlier.hashes, strict=False)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return earlier.ends[same] / max(earlier.ends[-1], 1)
