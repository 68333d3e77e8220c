"""How compaction and directory inference grow with the history."""

from harness.policy import Message
from harness.providers.apis import APIS
from harness.providers.parts import Part
from harness.safeguards import CARRIER_KEYS, compact, compact_body
from harness.safeguards._directories import infer_directory
from tests.perf.figures import Figure, seconds_per_call


def _history(length):
    messages = []
    for number in range(length // 4):
        path, call = f"/srv/shop/src/part_{number}/main.py", f"call-{number}"
        metadata = None if number % 10 else {CARRIER_KEYS[0]: ["grep"]}
        messages += [
            Message(role="user", text=f"Find out why {path} fails. " + "It worked before. " * 15),
            Message(role="assistant", text=f"cat {path}", tool_call_id=call, metadata=metadata),
            Message(role="tool", text="import sys\n" * 30, tool_call_id=call),
            Message(role="assistant", text="An import is missing."),
        ]
    return messages


def _compaction(history):
    # The budget is never reached, so all three stages run to the end.
    return lambda: compact(history, budget_tokens=1)


def _body_compaction(api):
    def job(history):
        parts = [Part("user", "Fix it.")]
        for number in range(1, len(history), 2):
            parts.append(Part("call", 'read {"path": "main.py"}', f"call-{number}", message=number))
            parts.append(Part("result", "import sys\n" * 30, f"call-{number}", message=number + 1, at="read"))
        body = APIS[api].request(APIS[api].render(parts), "model")
        return lambda: compact_body(api, body, budget_tokens=1)

    return job


def _inference(history):
    texts = [message.text for message in history]
    return lambda: infer_directory(texts)


def _ten_times(function):
    def repeated():
        for _ in range(10):
            function()

    return repeated


def measure():
    short, long = _history(1000), _history(10_000)
    jobs = {"compaction": _compaction, "directory inference": _inference}
    for name, job in (jobs | {f"{api} compaction": _body_compaction(api) for api in APIS}).items():
        # Ten short runs a round: a shorter round would dodge interruptions more often, and inflate the ratio.
        ten_short, ten_thousand = seconds_per_call(_ten_times(job(short)), job(long), calls=1, rounds=15)
        thousand = ten_short / 10
        yield Figure(f"{name}: 1,000 messages", thousand * 1e3, "ms")
        yield Figure(f"{name}: 10,000 messages", ten_thousand * 1e3, "ms")
        yield Figure(f"{name}: 10,000 messages / 1,000 messages", ten_thousand / thousand, limit=14.5)
