"""Short ways to write a router's calls."""

from harness.policy import Config, Identity, MemoryStore, Message, Policy, Proposal, Request, read_messages

MODELS = ("small", "medium", "large")
DAY = 24 * 60 * 60

QUESTION = (Message(role="user", text="Run the tests."),)
TOOL_LOOP = (*QUESTION, Message(role="assistant", tool_call_id="c1"), Message(role="tool", tool_call_id="c1"))


class Clock:
    def __init__(self):
        self.now = 1000.0

    def __call__(self):
        return self.now


class SpyStore(MemoryStore):
    """Keeps every value that was written."""

    def __init__(self):
        super().__init__()
        self.written = []

    def update(self, kind, key, change):
        value = super().update(kind, key, change)
        if value is not None:
            self.written.append(value)
        return value


def new_policy(*, store=None, **settings):
    """A policy whose time stands still until a test moves `policy.clock.now`."""
    return Policy(Config(**settings), store=store, clock=Clock())


def who(session="s", conversation="main", agent=None):
    return Identity(session=session, conversation=conversation, agent=agent)


def request(messages=QUESTION, **fields):
    return Request(**{"identity": who(), "facts": read_messages(messages), "candidates": MODELS, **fields})


def decide(policy, model, scores=None, **fields):
    return policy.decide(request(**fields), Proposal(model=model, scores=scores))


def serve(policy, model, scores=None, **fields):
    """Decides and commits."""
    decision = decide(policy, model, scores, **fields)
    policy.commit(decision)
    return decision
