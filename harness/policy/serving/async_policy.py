"""The policy for asyncio routers. Each call runs in a thread, so a slow store never blocks the loop."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from harness.policy.memory.record import Outcome
from harness.policy.rules.decision import Decision
from harness.policy.rules.preflight import Preflight
from harness.policy.rules.request import Proposal, Request
from harness.policy.serving.policy import CommitResult, Policy
from harness.policy.wire import Api

if TYPE_CHECKING:
    from concurrent.futures import Executor

Result = TypeVar("Result")


class AsyncPolicy:
    """`Policy`'s calls as coroutines. Without an `executor` they use the loop's default one."""

    def __init__(self, policy: Policy, *, executor: "Executor | None" = None) -> None:
        self._policy = policy
        self._executor = executor

    async def preflight(self, request: Request) -> Preflight:
        return await in_thread(self._executor, lambda: self._policy.preflight(request))

    async def decide(self, request: Request, proposal: Proposal) -> Decision:
        return await in_thread(self._executor, lambda: self._policy.decide(request, proposal))

    async def route(self, request: Request, propose: Callable[[Preflight], Proposal | Awaitable[Proposal]]) -> Decision:
        """The proposer runs on the loop, and may be a coroutine function."""
        proposal = propose(await self.preflight(request))
        return await self.decide(request, await proposal if isinstance(proposal, Awaitable) else proposal)

    async def commit(self, decision: Decision) -> CommitResult:
        return await in_thread(self._executor, lambda: self._policy.commit(decision))

    async def record_response(self, decision: Decision, api: Api, payload: object) -> tuple[str, ...]:
        """An event without state is read on the loop, and waits for no thread."""
        recording = self._policy._read_response(decision, api, payload)
        if not recording.writes:
            return recording.warnings
        return await in_thread(self._executor, lambda: self._policy._save_recording(decision, recording))

    async def record_outcome(self, decision: Decision, outcome: Outcome) -> bool:
        return await in_thread(self._executor, lambda: self._policy.record_outcome(decision, outcome))


async def in_thread(executor: "Executor | None", call: Callable[[], Result]) -> Result:
    import asyncio  # It is slow to import, and a router without it should not pay.

    # The call is shielded, since a client that hangs up must not cancel a commit that is still waiting for a thread.
    return await asyncio.shield(asyncio.get_running_loop().run_in_executor(executor, call))
