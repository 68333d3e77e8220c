"""A router with two causes of failure, and a corpus that shows them."""

from harness.targets import INPUTS, Capabilities, TurnAnswer
from tests.support import HEADER

TARGET = "python:tests.report.careless:Careless"
CORPUS = (
    HEADER
    + """\
scenarios:
  - id: top-k
    description: |
      A setting
      arrives.
    apis: [anthropic-messages]
    steps: [{id: ask, settings: {top_k: 5}}]
  - id: long-loop
    apis: [anthropic-messages]
    steps: [{id: hello}, {id: ask, settings: {top_p: 0.5}, reply: {calls: 1}}, {id: result}]
  - id: loop
    apis: [openai-chat, gemini]
    steps: [{id: ask, reply: {calls: 1}}, {id: result}]
"""
)


class Careless:
    """It follows every proposal, also in a tool loop, and drops two settings."""

    capabilities = Capabilities(evidence="a careless router", honours=INPUTS, reports=("body",))

    def reset(self, setup):
        pass

    def handle(self, turn):
        body = {name: value for name, value in turn.request.body.items() if name not in ("top_k", "top_p")}
        return TurnAnswer(model=turn.proposal, body=body)

    def close(self):
        pass
