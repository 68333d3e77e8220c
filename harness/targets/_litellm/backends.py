"""The backends for scripted turns: emulators that take any history, since a corpus's signatures are made up."""

import uuid
from typing import Any

from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Api, Backend, Reply
from harness.targets.http import start_server

_PROVIDERS = {"anthropic-messages": ("anthropic", ""), "gemini": ("gemini", "/v1beta")}


def lenient_providers() -> Providers:
    """Each answer has one block of reasoning, in chat too. No id comes twice, since a callback may remember it."""
    providers = Providers({}, seed=uuid.uuid4().hex, checks=False, default=Backend(dialect="anthropic"))
    providers.script = FaultScript(reply=Reply(reasons=True))
    return providers


class EmulatedDeployments:
    def __init__(self) -> None:
        self.providers = lenient_providers()
        self.server = start_server(lambda _: self.providers)

    def fail(self, *models: str) -> None:
        """Makes these backends fail, and all others answer."""
        self.providers.script = FaultScript(reply=Reply(reasons=True), failures=dict.fromkeys(models, "500"))

    def close(self) -> None:
        self.server.close()


def deployment(url: str, api: Api) -> dict[str, Any]:
    """The `litellm_params` that lead to a backend. A corpus's names stay out, since LiteLLM reads much into one."""
    provider, suffix = _PROVIDERS.get(api, ("openai", "/v1"))
    port = url.rpartition(":")[2]
    return {"model": f"{provider}/fake-{port}", "api_base": url + suffix, "api_key": f"no-key-{port}"}
