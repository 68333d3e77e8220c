"""The program that `SecondReplay` runs: scenarios in on stdin, rows out on stdout."""

import os
import sys
from contextlib import closing

import msgspec

from harness._collector import collecting_rarely
from harness.corpus.model import Scenario
from harness.replay.grader import grade
from harness.replay.runner import play
from harness.targets import TargetError
from harness.targets._open import open_target


def main(target_name: str) -> None:
    # Whatever the target prints must not land among the rows.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    decoder = msgspec.msgpack.Decoder(Scenario)
    encoded = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[msgspec.Raw])
    with output, collecting_rarely(), closing(open_target(target_name)) as target:
        for scenario in map(decoder.decode, encoded):
            for row, _ in grade(scenario, play(scenario, target)):
                output.write(msgspec.json.encode(row) + b"\n")


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except TargetError as error:
        sys.exit(str(error))
