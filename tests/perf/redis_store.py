"""One client's decisions per second, on a Redis server at loopback."""

import time
from contextlib import closing

from harness.policy import Identity, Message, Policy, Proposal, RedisStore, Request, read_messages
from tests.perf.figures import Figure, seconds_per_call
from tests.perf.wire import conversation_on
from tests.redis_server import RedisServer, why_unavailable

_HISTORY = [Message(role="assistant", text="There is one file."), Message(role="user", text="Look again.")] * 4
_IDENTITY = Identity(session="s", conversation="c")
_PROPOSAL = Proposal(model="large", scores={"small": 0.5, "large": 0.6})


def measure():
    if reason := why_unavailable():
        print(f"Redis: skipped, since {reason}")
        return
    with (
        RedisServer(keep_data=False) as server,
        closing(RedisStore(server.patient_url)) as store,
        server.client() as client,
    ):
        policy = Policy(store=store)

        def turn():
            request = Request(identity=_IDENTITY, facts=read_messages(_HISTORY), candidates=("small", "large"))
            if policy.commit(policy.decide(request, _PROPOSAL)) != "committed":
                raise RuntimeError("a commit failed, so the figure would mean nothing")

        seconds, round_trip = seconds_per_call(turn, client.ping, calls=300, timer=time.perf_counter)
        client.flushall()
        before, turns = client.info("memory")["used_memory"], conversation_on(Policy(store=store))
        growth, keys = client.info("memory")["used_memory"] - before, client.dbsize()
    yield Figure("Redis, one client: read 8 messages, decide, commit", 1 / seconds, "a second")
    yield Figure("Redis, one client: PING alone", 1 / round_trip, "a second")
    yield Figure("Redis, a coding conversation: growth per turn", growth / turns, "bytes")
    yield Figure("Redis, a coding conversation: keys per turn", keys / turns, "keys")
