"""One fault for each of the front door's four laws. Only a fleet meets them."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault
from harness.policy import Api, AsyncGuard, Config, Dispatch, Reply
from harness.targets import PolicyTarget

Send = Callable[[Dispatch], Awaitable[Reply]]


def _sends(misuse: Callable[[Send, Dispatch], Awaitable[Reply]]) -> Factory:
    """A router whose `send` does more than send what it is given."""

    class Missending(PolicyTarget):
        def replica(self, config: Config, retries: int, clock: Callable[[], float]) -> AsyncGuard:
            guard = super().replica(config, retries, clock)
            real = guard.serve

            async def serve(
                api: Api, headers: Mapping[str, str], body: Mapping[str, Any], send: Send, **fields: Any
            ) -> Any:
                return await real(api, headers, body, lambda dispatch: misuse(send, dispatch), **fields)

            guard.serve = serve  # type: ignore[method-assign]
            return guard

    return Missending


class _WithoutEquals(PolicyTarget):
    """Its guards are not told which backends run the same model."""

    def replica(self, config: Config, retries: int, clock: Callable[[], float]) -> AsyncGuard:
        models = {name: replace(model, model="") for name, model in config.models.items()}
        return super().replica(replace(config, models=models), retries, clock)


async def _with_a_field_of_its_own(send: Send, dispatch: Dispatch) -> Reply:
    return await send(replace(dispatch, body=dispatch.body | {"user": "router"}, edits=("user",)))


async def _taking_a_block_for_an_outage(send: Send, dispatch: Dispatch) -> Reply:
    reply = await send(dispatch)
    return replace(reply, status=500, body=b"{}") if reply.status == 400 else reply


async def _with_a_retry_of_its_own(send: Send, dispatch: Dispatch) -> Reply:
    try:
        return await send(dispatch)
    except ConnectionError:
        return await send(dispatch)


FAULTS = (
    Fault("edits-without-a-reason", "live sessions", "any request in a fleet", _sends(_with_a_field_of_its_own)),
    Fault(
        "leaves-a-loop-with-its-account",
        "live sessions",
        "a fleet in which one of two accounts of a model runs out in mid-loop",
        _WithoutEquals,
    ),
    Fault(
        "tries-a-block-elsewhere",
        "live sessions",
        "a fleet with a request that is refused for safety",
        _sends(_taking_a_block_for_an_outage),
    ),
    Fault(
        "replays-a-post",
        "live sessions",
        "a fleet whose backends all drop their connections",
        _sends(_with_a_retry_of_its_own),
    ),
)
