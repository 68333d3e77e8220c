"""From a target's name to the target. A name can be handed to another process, which an object cannot."""

from importlib import import_module

from harness.targets._policy import PolicyTarget
from harness.targets._protocol import Target

BUILT_IN = "policy"


def open_target(name: str) -> Target:
    """`policy`, or `python:package.module:factory`."""
    if name == BUILT_IN:
        return PolicyTarget()
    _, module, factory = name.split(":")
    target: Target = getattr(import_module(module), factory)()
    return target
