"""LiteLLM's Router as a target. Nothing imports LiteLLM until the process is cut off from the network."""

from importlib.util import find_spec
from pathlib import Path

from harness.support.problems import InvalidInputError
from harness.targets.protocol import Target, TargetError


def check(config: Path) -> None:
    from harness.targets._litellm.config import read_config

    read_config(config)


def build(config: str) -> Target:
    """Call this only in a process of its own: it empties the environment and cuts off the network for good."""
    from harness.targets._litellm.backends import EmulatedDeployments
    from harness.targets._litellm.config import read_config
    from harness.targets._litellm.sandbox import Sandbox, empty_environment

    try:
        settings = read_config(Path(config))
    except InvalidInputError as error:
        raise TargetError(str(error)) from None
    if find_spec("litellm") is None:
        raise TargetError("LiteLLM is not installed: install routing-harness with its litellm extra")
    empty_environment()
    sandbox = Sandbox()
    from harness.targets._litellm.target import LiteLLMTarget

    return LiteLLMTarget(settings, EmulatedDeployments(), sandbox)
