"""An `exec:` target that misbehaves as its first argument says, at the second step unless the name says otherwise.

It and its children share a lock on the file `alive`, so a test can tell when the last of them has gone.
"""

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

FAULT = sys.argv[1]
alive = Path("alive").open("a")  # noqa: SIM115 - held until the process ends
fcntl.flock(alive, fcntl.LOCK_SH)
is_second = Path("started").exists()
Path("started").touch()


def say(reply):
    print(reply if isinstance(reply, str) else json.dumps(reply), flush=True)


def hang():
    Path("hanging").touch()
    time.sleep(60)


def flood(descriptor, text):
    while True:
        os.write(descriptor, text * 65536)


def orphan():
    os._exit(7) if os.fork() else hang()


def close_output():
    os.close(1)
    os._exit(0)


AT_THE_STEP = {
    "crash": lambda _: os._exit(7),
    "crash-in-second": lambda _: is_second and os._exit(7),
    "killed": lambda _: os.kill(os.getpid(), signal.SIGKILL),
    "hang": lambda _: hang(),
    "hang-with-child": lambda _: (os.fork(), hang()),
    "orphan": lambda _: orphan(),
    "leave": lambda _: close_output(),
    "flood-line": lambda _: flood(1, b"x"),
    "flood-lines": lambda _: flood(1, b"x\n"),
    "flood-stderr": lambda _: flood(2, b"last words\n"),
    "garbage": lambda _: os.write(1, b"\x1b[2J\xff\n"),
    "deep": lambda _: say('{"x":' + "[" * 100_000),
    "repeat": lambda reply: say(reply | {"id": reply["id"] - 1}),
    "wrong-type": lambda reply: say({"type": "ready", "id": reply["id"]}),
    "wrong-kind": lambda reply: say(reply | {"answer": {"kind": "settle", "owner": ""}}),
    "wrong-value": lambda reply: say(reply | {"answer": {"kind": "turn", "model": 3}}),
    "error": lambda reply: say({"type": "error", "id": reply["id"], "message": "no backend"}),
}

print("last words", file=sys.stderr, flush=True)
if FAULT == "hang-on-start":
    hang()
for line in sys.stdin:
    call = json.loads(line)
    reply = {"id": call["id"], "type": "ready"}
    if call["type"] == "hello":
        honours = ["mesages" if FAULT == "misspelt" else "messages"]
        reply |= {
            "type": "capabilities",
            "protocol": "routing-harness-target.v2" if FAULT == "version" else call["protocol"],
            "capabilities": {"evidence": json.dumps(sys.argv[2:]), "honours": honours},
        }
    elif call["type"] == "event":
        event = call["event"]
        model = "small" if event["messages"][-1]["role"] == "tool" else event["proposal"]
        reply |= {"type": "answer", "answer": {"kind": "turn", "model": model}}
        if event["number"] == 1 and FAULT in AT_THE_STEP:
            AT_THE_STEP[FAULT](reply)
    elif FAULT == "crash-on-reset":
        os._exit(7)
    say(reply)
    if call["type"] == "reset" and FAULT == "deaf":
        hang()
if FAULT == "extra-at-end":
    say("bye")
sys.exit(7 if FAULT == "crash-at-end" else 0)
