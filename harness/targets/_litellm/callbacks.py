"""The callbacks around the Router: the user's own, and the one that scripts the proposal."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from litellm.integrations.custom_logger import CustomLogger

from harness.targets.protocol import TargetError


def load_callback(name: str, config: Path) -> Any:
    """`module.instance`, looked for beside the config first, as the proxy does."""
    module, _, instance = name.rpartition(".")
    sys.path.insert(0, str(config.absolute().parent))
    try:
        callback = getattr(import_module(module), instance)
    except Exception as error:
        hint = " (the gate empties the environment)" if isinstance(error, KeyError) else ""
        raise TargetError(f"cannot load the callback {name}: {type(error).__name__}: {error}{hint}") from None
    if isinstance(callback, type):
        raise TargetError(f"the callback {name} is a class, and LiteLLM calls only instances")
    return callback


class Proposer(CustomLogger):
    """Stands in for the routing strategy. It must be the last filter, or it would overrule LiteLLM's affinity."""

    def __init__(self, rank: Callable[[str], tuple[int, ...]], on_attempt: Callable[[str], object] = str) -> None:
        super().__init__()
        self._rank = rank
        self._on_attempt = on_attempt

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> None:
        places = (kwargs, kwargs.get("litellm_metadata") or {}, kwargs.get("metadata") or {})
        if info := next((place["model_info"] for place in places if place.get("model_info")), None):
            self._on_attempt(info["id"])

    async def async_filter_deployments(
        self,
        model: str,
        healthy_deployments: list[Any],
        messages: Any,
        request_kwargs: dict[str, Any] | None = None,
        parent_otel_span: Any = None,
    ) -> list[Any]:
        return sorted(healthy_deployments, key=lambda deployment: self._rank(deployment["model_info"]["id"]))[:1]
