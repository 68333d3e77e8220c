"""A target that a user's Python factory makes."""

import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

from harness.targets.protocol import Target, TargetError

_MEMBERS = ("capabilities", "reset", "handle", "close")


def is_factory_name(name: str) -> bool:
    module, _, factory = name.partition(":")
    return all(part.isidentifier() for part in f"{module}.{factory}".split("."))


def build(name: str) -> Target:
    module, _, path = name.partition(":")
    sys.path.insert(0, str(Path.cwd()))
    try:
        factory = reduce(getattr, path.split("."), import_module(module))
    except (ImportError, AttributeError) as error:
        hint = "; name the module, without .py" if module.endswith(".py") else ""
        raise TargetError(f"cannot import {name}: {error}{hint}") from None
    if not callable(factory):
        raise TargetError(f"{name} is not callable: name a class or a function that returns a Target")
    target: Target = factory()
    if missing := [member for member in _MEMBERS if not hasattr(target, member)]:
        raise TargetError(f"{name} did not return a Target: it lacks {', '.join(missing)}")
    return target
