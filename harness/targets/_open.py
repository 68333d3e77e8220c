"""From what `--target` says to a target. Every one but our own runs in a process that can be timed out and ended."""

import shlex
import sys
from collections.abc import Mapping
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from harness._interpreter import import_path
from harness.targets._policy import PolicyTarget
from harness.targets._protocol import Target, TargetError

BUILT_IN = "policy"
DEFAULT_TIMEOUT = 30.0
FORMS = "policy, python:package.module:factory, exec:COMMAND or litellm:CONFIG.yaml"

_LONGEST_TIMEOUT = 86400
_LITELLM_START_SECONDS = 120
_MEMBERS = ("capabilities", "reset", "handle", "close")


class TargetName(NamedTuple):
    scheme: str
    argument: str = ""

    @classmethod
    def parse(cls, text: str) -> "TargetName":
        """Raises ValueError."""
        scheme, _, argument = text.partition(":")
        module, _, factory = argument.partition(":")
        if not (
            text == BUILT_IN
            or (scheme == "python" and all(part.isidentifier() for part in f"{module}.{factory}".split(".")))
            or (scheme == "exec" and shlex.split(argument))
            or (scheme == "litellm" and argument)
        ):
            raise ValueError(f"write {FORMS}")
        return cls(scheme, argument)

    @property
    def is_built_in(self) -> bool:
        return self.scheme == BUILT_IN

    @property
    def config_file(self) -> Path | None:
        return Path(self.argument) if self.scheme == "litellm" else None


def checked_timeout(seconds: float) -> float:
    """Raises ValueError."""
    if not 0 < seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"must be above 0 and at most {_LONGEST_TIMEOUT}")
    return seconds


def open_target(name: TargetName, timeout: float, environment: Mapping[str, str] | None = None) -> Target:
    if name.is_built_in:
        return PolicyTarget()
    from harness.targets._exec import ExecTarget

    environment = dict(environment or {})
    if name.scheme == "exec":
        command = shlex.split(name.argument)
    else:
        command = [sys.executable, "-P", "-m", "harness", "serve", "--target", f"{name.scheme}:{name.argument}"]
        environment["PYTHONPATH"] = import_path()
    start_timeout = max(timeout, _LITELLM_START_SECONDS) if name.scheme == "litellm" else timeout
    try:
        return ExecTarget(command, environment=environment, timeout=timeout, start_timeout=start_timeout)
    except TargetError as error:
        raise TargetError(f"the target failed to start: {error}", error.stderr) from None


def build_here(name: TargetName) -> Target:
    """In this process, for `serve`."""
    if name.is_built_in:
        return PolicyTarget()
    if name.scheme == "litellm":
        from harness.targets._litellm import litellm_target

        return litellm_target(Path(name.argument))
    module, _, factory = name.argument.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    try:
        build = reduce(getattr, factory.split("."), import_module(module))
    except (ImportError, AttributeError) as error:
        raise TargetError(f"cannot import {name.argument}: {error}") from None
    if not callable(build):
        raise TargetError(f"{name.argument} is not callable: name a class or a function that returns a Target")
    target: Target = build()
    if missing := [member for member in _MEMBERS if not hasattr(target, member)]:
        raise TargetError(f"{name.argument} did not return a Target: it lacks {', '.join(missing)}")
    return target
