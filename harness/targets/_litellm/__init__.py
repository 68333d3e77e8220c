"""LiteLLM's Router as a target. Nothing imports LiteLLM until the process is sealed."""

from importlib.util import find_spec
from pathlib import Path

from harness._problems import InvalidInputError
from harness.targets._protocol import Target, TargetError


def litellm_target(config: Path) -> Target:
    """For a process of its own: this empties the environment and cuts off the network for good."""
    from harness.targets._litellm.backends import Backends
    from harness.targets._litellm.config import read_config
    from harness.targets._litellm.seal import Seal

    try:
        settings = read_config(config)
    except InvalidInputError as error:
        raise TargetError(str(error)) from None
    if find_spec("litellm") is None:
        raise TargetError("LiteLLM is not installed: install routing-harness with its litellm extra")
    backends = Backends()
    seal = Seal(backends.address)
    from harness.targets._litellm.target import LiteLLMTarget

    return LiteLLMTarget(settings, backends, seal)
