"""Puts a scenario before a gateway's own backends, or says why it cannot be."""

from collections.abc import Iterator

from msgspec import UNSET
from msgspec.structs import asdict, replace

from harness.corpus.model import Corpus, Scenario
from harness.corpus.steps.live import LiveStep
from harness.providers.parts import Api, Backend, Quirks
from harness.providers.platforms import LACKED
from harness.providers.platforms.claude import features_of
from harness.replay.needs import unmet_needs
from harness.replay.trials.retelling import retold
from harness.targets.gateway.file import GatewayFile
from harness.targets.gateway.target import capabilities_of
from harness.targets.proxy.plan import Lane

_USUAL = asdict(Quirks())
_MAX_LIMIT_SECONDS = 2
"""Before a gateway, a rate limit lasts in real time."""
_MAX_DELAY_SECONDS = 10
_LEFT_OUT = (
    "A gateway's store, clock and choice of backend are its own, so the scenarios that script those are not played."
)


def needs_of(scenario: Scenario, *files: GatewayFile) -> tuple[str, ...]:
    """Those that it has of the gateway which comes nearest to playing it."""
    return min((_needs_of(scenario, file) for file in files), key=len)


def _needs_of(scenario: Scenario, file: GatewayFile) -> tuple[str, ...]:
    scenario = retold(scenario, file.apis) or scenario
    if scenario.world is None:
        return (
            "state that no emulator holds" if scenario.imported else "a proposal (a gateway plays only live scenarios)",
        )
    return tuple(sorted({*unmet_needs(scenario, capabilities_of(file, "")), *_more_needs(scenario, file)}))


def _more_needs(scenario: Scenario, file: GatewayFile) -> Iterator[str]:
    assert scenario.world
    backends = scenario.world.backends.values()
    are_alike = len({replace(backend, boundary="") for backend in backends}) == 1
    if not are_alike or len({backend.boundary for backend in backends}) < len(backends):
        yield "particular backends"
    for step in scenario.steps:
        assert isinstance(step, LiveStep)
        yield from ["a restart"] if step.restart else []
        yield from ["backends of one boundary"] if step.expected.cached and not file.has_replicas else []
        yield from ["new keys"] if step.rekeyed else []
        yield from ["a long rate limit"] if step.retry_after > _MAX_LIMIT_SECONDS else []
        yield from ["a very slow backend"] if (step.takes_seconds or 0) > _MAX_DELAY_SECONDS else []
        if not isinstance(step.down, str):
            yield from (f"the backend {name}" for name in step.down if name not in file.backends)
        if isinstance(file, Lane) and all(_lacks(one, step, scenario.world.api) for one in file.platforms):
            yield "a feature that the backends' platforms lack"


def _lacks(platform: str | None, step: LiveStep, api: Api) -> bool:
    if platform is None:
        return False
    features = features_of({"messages": list(step.messages), **step.settings}) if api == "anthropic-messages" else ()
    return step.attaches or not LACKED[platform].isdisjoint(features)


def harm_of(scenario: Scenario) -> int:
    """What it may do to a gateway's trust in its backends: nothing, an outage, an error, or a blamed account."""

    def harm(step: LiveStep) -> int:
        if step.fails == "no_credit":
            return 3
        return 2 if step.judges_failures and (step.fails or step.down) else int(bool(step.fails or step.down))

    return max((harm(step) for step in scenario.steps if isinstance(step, LiveStep)), default=0)


def before(scenario: Scenario, file: GatewayFile) -> Scenario:
    """The file says what the backends are. The scenario's own quirks, which all its backends share, come on top."""
    scenario = retold(scenario, file.apis) or scenario
    assert scenario.world
    written = next(iter(scenario.world.backends.values()))
    quirks = {name: getattr(written, name) for name, usual in _USUAL.items() if getattr(written, name) != usual}
    backends: dict[str, Backend] = {name: replace(backend, **quirks) for name, backend in file.backends.items()}
    return replace(scenario, world=replace(scenario.world, backends=backends))


def playable(corpus: Corpus, *gateways: GatewayFile) -> Corpus:
    """Of the shipped scenarios, what a gateway can play. Its file, and not each scenario, says how clients send ids."""

    def without_proposals(scenario: Scenario) -> Scenario:
        steps = (
            replace(step, expected=replace(step.expected, follows=UNSET, asks_proposal=UNSET))
            for step in scenario.steps
        )
        return replace(scenario, steps=tuple(steps))

    files = []
    for one in corpus.files:
        identified = [it for it in one.scenarios if it.world and it.world.client == "identified"]
        kept = [it for it in identified if not needs_of(it, *gateways)]
        missing = (*one.missing_coverage, _LEFT_OUT) if kept else ()
        files.append(replace(one, scenarios=tuple(map(without_proposals, kept)), missing_coverage=missing))
    return replace(corpus, files=tuple(files))
