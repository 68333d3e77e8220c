"""The bodies that the agent builds for the shipped scenarios about relaying."""

from collections import defaultdict
from functools import cache

from harness.corpus.load import load_corpus
from harness.providers.emulator import FaultScript, Providers
from harness.replay.live.agent import Agent
from harness.support.files import shipped


@cache
def bodies():
    """By API. One backend answers them, and must accept each."""
    sent = defaultdict(list)
    for scenario in load_corpus(shipped("corpus/live")).scenarios():
        if scenario.world and scenario.shows == "relaying":
            sent[scenario.world.api] += _played(scenario, scenario.world.api)
    return sent


def _played(scenario, api):
    agent, providers = Agent.of(scenario, api), Providers(scenario.world.backends)
    backend = next(iter(scenario.world.backends))
    for step in scenario.steps:
        agent.begin(step)
        story = agent.ask(step)
        body = agent.body(story, step)
        providers.script = FaultScript(reply=step.reply)
        providers.handle(backend, api, body, stream=False)
        (served,) = providers.take_journal()
        assert served.is_served, (scenario.id, step.id, served.refusal)
        agent.receive(step, story, served.whole, served, 0)
        yield body
