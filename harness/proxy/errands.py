"""The requests that carry no history: embeddings, lists of models, and what makes or uses a stored id."""

import time
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlsplit

import aiohttp
from msgspec.structs import replace

from harness.policy import BodyError, Facts, Identity, Reply, StoreError, read_identity
from harness.policy.identity import digest
from harness.policy.memory.record import NO_LIMITS
from harness.policy.rules.eligibility import Demands
from harness.policy.serving.attempt import LONGEST_ERROR_BYTES
from harness.policy.serving.failures import Failure, answered, last_word
from harness.policy.serving.headers import for_the_client, safe_to_pass_on
from harness.policy.wire import format_of, stored_ids
from harness.policy.wire.access import lenient
from harness.policy.wire.marking import issued_keys
from harness.policy.wire.streams import StreamDecoder, to_json
from harness.proxy.backends import Backends
from harness.proxy.call import Call, Outcome, RefusedError
from harness.proxy.endpoints import renamed
from harness.proxy.file import ProxyFile
from harness.proxy.routes import EVERY_MODEL, PROPOSAL, Way
from harness.proxy.store import PatientStore
from harness.proxy.turns import Turns

_BROKEN = (aiohttp.ClientError, OSError)


class Errands:
    def __init__(self, file: ProxyFile, turns: Turns, store: PatientStore, backends: Backends) -> None:
        self._file, self._store, self._backends = file, store, backends
        self._policy, self._holders = turns.policy, turns.holders

    async def answer(self, call: Call, way: Way, outcome: Outcome) -> AsyncGenerator[Any, None]:
        """It yields the reply, and then the pieces of its stream."""
        names, outcome.reason = await self._store.use(partial(self._backends_to_ask, call, way))
        for name in names:
            outcome.backend = name
            if isinstance(result := await self._ask(call, way, name), Reply):
                return self._relayed(call, name, result)
            outcome.failures.append(result)
            if result.kind == "request":
                break
        errors = [failure.reply for failure in outcome.failures if failure.reply and not failure.may_pass]
        # Only once all have answered is it certain that nobody has what was asked for.
        raise errors[-1] if len(errors) == len(outcome.failures) else last_word(call.api, outcome.failures)

    def _backends_to_ask(self, call: Call, way: Way) -> tuple[list[str], str]:
        """In their order, and why."""
        config, ids = self._policy.config, list(_ids_named_by(call))
        objections = Demands(call.constraints, NO_LIMITS, Facts(), 0).objections(config, way.candidates)
        holders = self._holders.of(call, ids) if ids else []
        # What is put into a container or a conversation goes where that is.
        if holder := next(filter(None, holders[:1] if call.named("id") else holders), ""):
            peers = [name for name in way.candidates if config.boundary(name) == config.boundary(holder)]
            names, reason = sorted(peers, key=lambda name: name != holder), "issuer"
        elif ids:
            names, reason = list(dict.fromkeys(way.members + way.candidates)), "unknown_origin"
        else:
            # No model could read the files of two accounts, so they are not spread.
            owner = self._owner(call) if call.endpoint.kind == "make" and PROPOSAL not in call.headers else ""
            names, reason = sorted(way.members, key=lambda name: name != owner), "first_of_route"
        if not (names := [name for name in names if name not in objections]):
            raise RefusedError(call.api, 503, "no_eligible_model", "No backend that this client may use can take this.")
        # The vectors of two models cannot be compared.
        return [name for name in names if self._model(call, way, name) == self._model(call, way, names[0])], reason

    def _owner(self, call: Call) -> str:
        with suppress(StoreError):
            known = self._policy.recall(read_identity(call.api, call.headers, {}, tenant=call.client or None))
            return known.owner if known else ""
        return ""

    def _model(self, call: Call, way: Way, name: str) -> str:
        """A backend that takes any model's turns under one name does not embed under that name."""
        is_meant = call.endpoint.kind == "embed" and way.pattern != EVERY_MODEL
        return self._file.backends[name].model if is_meant else ""

    async def _ask(self, call: Call, way: Way, name: str) -> Reply | Failure:
        model = self._model(call, way, name)
        data = to_json(renamed(call.api, call.body, model)) if model else call.data
        try:
            reply = await self._backends.send(call, name, safe_to_pass_on(call.headers, ()), data, model)
            if 200 <= reply.status < 300 or reply.status == 304:
                return reply
            return answered(name, reply.status, reply.headers, await _start_of(reply), time.time())
        except _BROKEN as error:
            return Failure(model=name, kind="down", summary=type(error).__name__, time=time.time())

    async def _relayed(self, call: Call, name: str, reply: Reply) -> AsyncGenerator[Any, None]:
        """What a piece issues is recorded before the client gets the piece."""
        tap, is_read = StreamDecoder(), call.endpoint.kind == "make" or call.endpoint.shows_a_response

        async def record(keys: Iterable[str]) -> None:
            if keys := list(keys):
                with suppress(StoreError):
                    await self._store.use(partial(self._holders.note, call, name, keys))

        try:
            await record(map(digest, _upload_ids(urlsplit(reply.headers.get("x-goog-upload-url", "")).query)))
            if isinstance(reply.body, bytes):
                await record(_issued(call, tap.payloads(reply.body)) if is_read else ())
            yield replace(reply, headers=for_the_client(reply.headers))
            async for chunk in reply.body:
                await record(_issued(call, tap.payloads(chunk)) if is_read else ())
                yield chunk
        except aiohttp.ClientError:
            raise ConnectionError from None
        finally:
            if reply.close:
                reply.close()


async def _start_of(reply: Reply) -> bytes:
    if isinstance(reply.body, bytes):
        return reply.body
    assert reply.close
    body = b""
    try:
        async for chunk in reply.body:
            if len(body := body + chunk) >= LONGEST_ERROR_BYTES:
                break
    finally:
        reply.close()
    return body


def _ids_named_by(call: Call) -> Iterator[str]:
    """That of the path comes first."""
    body = call.body
    skills = [lenient(skill, "skill_id") for skill in lenient(body, "skills", kind=list)]
    named = [call.named("id"), *_upload_ids(call.query), body.get("file_id"), *lenient(body, "file_ids", kind=list)]
    named += [skill for skill in skills if not skill.startswith("openai-")]
    yield from (one.strip() for one in named if isinstance(one, str) and one.strip())
    try:
        yield from stored_ids("openai-responses", {"input": body.get("items") or []})
    except (BodyError, RecursionError) as error:
        raise RefusedError(call.api, 400, "bad_request", str(error).replace("$.input", "$.items")) from None


def _upload_ids(query: str) -> list[str]:
    """Gemini takes a file in two requests, which this joins."""
    return parse_qs(query).get("upload_id", [])


def _issued(call: Call, payloads: Iterable[object]) -> Iterator[str]:
    for payload in payloads:
        if call.endpoint.kind == "make":
            names = (lenient(payload, "id"), lenient(payload, "file", "name"), lenient(payload, "file", "uri"))
            yield from (digest(name) for name in names if name)
        elif isinstance(payload, Mapping):
            with suppress(BodyError, TypeError, AttributeError):
                items = format_of(call.api).parse_response(payload, {})
                yield from (issued.key for issued in issued_keys(items, Facts(), Identity()))
