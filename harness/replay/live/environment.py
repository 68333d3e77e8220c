"""Where a live scenario plays."""

from collections.abc import Sequence

from harness.corpus.steps.live import LiveStep
from harness.providers.emulator import Providers
from harness.providers.parts import Json
from harness.replay.live.dispatch import backend_urls


class Environment:
    """This default suits a router that the harness steers: it takes proposals, and is told which backends are up."""

    mark = ""
    """This text goes into all that the agent says, so that the backends know whose request they have."""
    unobservable: tuple[str, ...] = ()
    """The expectations that mean nothing here."""
    may_have_opened_a_breaker = False
    """Whether other conversations meet the same outage at the same time."""

    def __init__(self, providers: Providers) -> None:
        self.providers = providers

    def offered(self, healthy: Sequence[str]) -> tuple[str, ...]:
        return tuple(healthy or self.providers.backends)

    def as_sent(self, body: Json, step: LiveStep) -> Json:
        return body

    def backend_urls(self) -> dict[str, str]:
        """Each backend's URL, for a router that calls the backends itself."""
        return backend_urls(self.providers)

    def is_same_model(self, one: str, other: str) -> bool:
        return one == other

    def cleaned(self, text: str) -> str:
        """Removes from the text whatever must not be shown."""
        return text
