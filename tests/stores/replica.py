"""One of a router's processes. Each line of its input starts a round, and an empty line of its output ends one.

`serve` decides and commits, `hold` only decides, and `release` commits what was held.
"""

import sys
import time

from harness.policy import Policy, RedisStore
from tests.policy.builders import decide, who

SESSIONS = ("a", "b")
TURNS = 40


def decisions(policy, name):
    """Each names a model of its own, so that an owner tells which decision won."""
    for turn in range(TURNS):
        session, model = SESSIONS[turn % 2], f"{name}-{time.time_ns()}"
        yield decide(policy, model, identity=who(session), candidates=[model])


def commit(policy, decision):
    while (result := policy.commit(decision)) == "unavailable":
        print(result, flush=True)
        time.sleep(0.05)
    print(result, flush=True)


def main(url, name):
    policy = Policy(store=RedisStore(url))
    for line in sys.stdin:
        if line == "hold\n":
            held = list(decisions(policy, name))
        else:
            for decision in held if line == "release\n" else decisions(policy, name):
                commit(policy, decision)
        print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
