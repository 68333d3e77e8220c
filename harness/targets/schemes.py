"""Opens the target that `--target` names. All but our own run in a process that can be timed out and ended."""

import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.targets import _litellm, _python
from harness.targets._policy import PolicyTarget
from harness.targets.gateway.file import GatewayFile, read_gateway
from harness.targets.gateway.target import open_gateway
from harness.targets.process import import_path
from harness.targets.protocol import Target, TargetError
from harness.targets.proxy.target import Proxy, plan_of

BUILT_IN = "policy"
GATEWAY = "gateway"
PROXY = "proxy"
DEFAULT_TIMEOUT = 30.0

_MAX_TIMEOUT = 86400


class Scheme(NamedTuple):
    form: str
    """How it is written after the colon."""
    accepts: Callable[[str], object]
    build: Callable[[str], Target] | None
    """Makes the target inside `serve`. None for a command that speaks the protocol itself."""
    check_file: Callable[[Path], object] | None = None
    """Checks an argument that names a file, so that a bad file counts as bad input and not as the target's crash."""
    start_seconds: float = 0
    connect: Callable[[Path, float], Target] | None = None
    """Opens a target that is reached from this process, given its file and the time-out."""


SCHEMES = {
    BUILT_IN: Scheme("", lambda argument: not argument, lambda _: PolicyTarget()),
    "python": Scheme("package.module:factory", _python.is_factory_name, _python.build),
    "exec": Scheme("COMMAND", shlex.split, None),
    "litellm": Scheme("CONFIG.yaml", bool, _litellm.build, _litellm.check, start_seconds=120),
    GATEWAY: Scheme("GATEWAY.yaml", bool, None, read_gateway, connect=open_gateway),
    PROXY: Scheme("PROXY.yaml", bool, None, plan_of, connect=Proxy),
}
_FORMS = [f"{name}:{scheme.form}" if scheme.form else name for name, scheme in SCHEMES.items()]
FORMS = f"{', '.join(_FORMS[:-1])} or {_FORMS[-1]}"


class TargetName(NamedTuple):
    scheme: str
    argument: str = ""

    @classmethod
    def parse(cls, text: str) -> "TargetName":
        """Raises ValueError."""
        scheme, _, argument = text.partition(":")
        if scheme not in SCHEMES or text == f"{scheme}:" or not SCHEMES[scheme].accepts(argument):
            raise ValueError(f"write {FORMS}")
        return cls(scheme, argument)

    def __str__(self) -> str:
        return f"{self.scheme}:{self.argument}" if self.argument else self.scheme

    @property
    def is_built_in(self) -> bool:
        return self.scheme == BUILT_IN

    @property
    def is_gateway(self) -> bool:
        """Our proxy is gated as one."""
        return self.scheme in (GATEWAY, PROXY)

    def gateway_files(self) -> Sequence[GatewayFile]:
        """A gateway has one file. A proxy's file stands for one in each of its lanes."""
        path = Path(self.argument)
        return plan_of(path).lanes if self.scheme == PROXY else [read_gateway(path)]

    def scope(self) -> list[str]:
        """Lines on what is gated and what is not, where the target's file has several parts."""
        return plan_of(Path(self.argument)).lines() if self.scheme == PROXY else []

    @property
    def file(self) -> Path | None:
        return Path(self.argument) if SCHEMES[self.scheme].check_file else None

    def options(self) -> tuple[str, ...]:
        """The options that name this target on a command line."""
        return () if self.is_built_in else ("--target", str(self))

    def check(self) -> None:
        """Raises InvalidInputError."""
        if check_file := SCHEMES[self.scheme].check_file:
            check_file(Path(self.argument))


def checked_timeout(seconds: float) -> float:
    """Raises ValueError."""
    if not 0 < seconds <= _MAX_TIMEOUT:
        raise ValueError(f"must be above 0 and at most {_MAX_TIMEOUT}")
    return seconds


def open_target(name: TargetName, timeout: float, environment: Mapping[str, str] | None = None) -> Target:
    if name.is_built_in:
        return PolicyTarget()
    from harness.targets._exec import ExecTarget

    scheme = SCHEMES[name.scheme]
    environment = dict(environment or {})
    if scheme.connect:
        return scheme.connect(Path(name.argument), timeout)
    if scheme.build:
        command = [sys.executable, "-P", "-m", "harness", "serve", "--target", str(name)]
        environment["PYTHONPATH"] = import_path()
    else:
        command = shlex.split(name.argument)
    start_timeout = max(timeout, scheme.start_seconds)
    try:
        return ExecTarget(command, environment=environment, timeout=timeout, start_timeout=start_timeout)
    except TargetError as error:
        raise TargetError(f"the target failed to start: {error}", error.stderr) from None
