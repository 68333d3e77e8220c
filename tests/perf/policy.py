"""The policy's time per decision, and how a turn's cost grows with its history."""

from harness.policy import Identity, Message, Policy, Proposal, Request, read_messages
from tests.perf.figures import Figure, seconds_per_call

_PROPOSAL = Proposal(model="large", scores={"small": 0.5, "large": 0.6})


def _history(length):
    messages = []
    for number in range(length // 4):
        messages += [
            Message(role="assistant", text="ls", tool_call_id=f"call-{number}"),
            Message(role="tool", text="README.md", tool_call_id=f"call-{number}"),
            Message(role="assistant", text="There is one file."),
            Message(role="user", text="Look again."),
        ]
    return messages


def _turn(length):
    policy, history = Policy(), _history(length)
    identity = Identity(session="s", conversation="c")

    def turn():
        request = Request(identity=identity, facts=read_messages(history), candidates=("small", "large"))
        policy.commit(policy.route(request, lambda _: _PROPOSAL))

    return turn


def measure():
    (short,) = seconds_per_call(_turn(8), calls=2000)
    yield Figure("read 8 messages, preflight, decide by score, commit", short * 1e6, "us")
    thousand, ten_thousand = seconds_per_call(_turn(1000), _turn(10_000), calls=20)
    yield Figure("a turn: 10,000 messages / 1,000 messages", ten_thousand / thousand, limit=10)
