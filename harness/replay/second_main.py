"""The program that `SecondReplay` runs: scenarios in on stdin, the policy's answers out on stdout."""

import sys

import msgspec

from harness._collector import collecting_rarely
from harness.corpus.model import Scenario
from harness.replay.runner import play
from harness.targets import PolicyTarget, TargetError
from harness.targets._serve import claim_stdout


def main() -> None:
    target, decoder = PolicyTarget(), msgspec.msgpack.Decoder(Scenario)
    encoded = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[msgspec.Raw])
    with claim_stdout() as output, collecting_rarely():
        for scenario in map(decoder.decode, encoded):
            output.write(msgspec.json.Encoder().encode_lines(answer for _, _, answer in play(scenario, target)))


if __name__ == "__main__":
    try:
        main()
    except TargetError as error:
        sys.exit(str(error))
