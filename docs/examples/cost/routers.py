"""Two routers of models, for `routing-harness cost --target python:routers:Free`."""

from harness.targets import Capabilities, TurnAnswer

CACHE_SECONDS = 300


class Free:
    capabilities = Capabilities(evidence="a router that follows every proposal", honours=("messages",))

    def reset(self, setup):
        self.last = {}

    def handle(self, turn):
        return TurnAnswer(model=turn.proposal)

    def close(self):
        pass


class OnlyWhenCold(Free):
    capabilities = Capabilities(evidence="a router that moves only a cold conversation", honours=("messages",))

    def handle(self, turn):
        model, time = self.last.get(turn.identity, (turn.proposal, turn.time))
        if turn.time - time > CACHE_SECONDS and not turn.facts().tool_loop:
            model = turn.proposal
        self.last[turn.identity] = model, turn.time
        return TurnAnswer(model=model)
