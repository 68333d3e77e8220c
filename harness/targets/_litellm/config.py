"""Reads a LiteLLM proxy config. Only the listed settings are taken, so no address or key can come along."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from harness.documents.flaw import Flaw, placed
from harness.support.problems import InvalidInputError, Position, Problem

FALLBACKS = ("fallbacks", "context_window_fallbacks", "content_policy_fallbacks", "default_fallbacks")
ROUTER_SETTINGS = (
    *FALLBACKS,
    *("max_fallbacks", "num_retries", "retry_policy", "model_group_retry_policy", "enable_weighted_failover"),
    *("optional_pre_call_checks", "model_group_affinity_config", "deployment_affinity_ttl_seconds"),
    *("session_affinity_repin_on_failover", "enable_pre_call_checks", "routing_strategy"),
)
_SHARED = (*FALLBACKS, "num_retries")
"""A proxy also reads these from litellm_settings."""


class ProxyConfig(NamedTuple):
    path: Path
    groups: tuple[str, ...]
    """The model groups. Requests go to the first."""
    router: dict[str, Any]
    callbacks: tuple[str, ...]
    """Each is `module.instance`."""
    left_out: tuple[str, ...]


def read_config(path: Path) -> ProxyConfig:
    """Raises InvalidInputError. Needs no LiteLLM, which checks the values itself."""
    text, config = _parse(path)
    if flaws := list(_flaws(config)):
        raise InvalidInputError({str(path): placed(text, flaws)})
    router = config.get("router_settings") or {}
    general = config.get("litellm_settings") or {}
    callbacks = _listed(general.get("callbacks"))
    own = tuple(name for name in callbacks if all(map(str.isidentifier, name.split("."))) and "." in name)
    return ProxyConfig(
        path=path,
        groups=tuple(dict.fromkeys(entry["model_name"] for entry in config["model_list"])),
        router={where[1]: value for where, value in _kept(config)},
        callbacks=own,
        left_out=(
            *(str(name) for name in router if name not in ROUTER_SETTINGS),
            *(str(name) for name in general if name not in (*_SHARED, "callbacks")),
            *(name.partition(":")[0] for name in callbacks if name not in own),
        ),
    )


def _parse(path: Path) -> tuple[bytes, Any]:
    """This follows PyYAML's own rules and not a corpus's, as LiteLLM's proxy does."""
    try:
        data = path.read_bytes()
        return data, yaml.safe_load(data)
    except OSError as error:
        raise InvalidInputError.about(path, f"cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        position = Position(mark.line + 1, mark.column + 1) if mark else Position()
        raise InvalidInputError({str(path): [Problem(position, f"not valid YAML: {error.problem}")]}) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InvalidInputError.about(path, f"not valid YAML: {str(error).splitlines()[0]}") from None


def _kept(config: dict[str, Any]) -> Iterator[tuple[tuple[str, str], Any]]:
    for section, names in (("litellm_settings", _SHARED), ("router_settings", ROUTER_SETTINGS)):
        values = config.get(section) or {}
        yield from (((section, name), values[name]) for name in names if values.get(name) is not None)


def _flaws(config: Any) -> Iterator[Flaw]:
    if not isinstance(config, dict):
        yield Flaw((), "a LiteLLM config must be a mapping with a model_list")
        return
    if "include" in config:
        yield Flaw(("include",), "include is not followed: put the settings in this file")
    models = config.get("model_list")
    if not models or not isinstance(models, list):
        yield Flaw(("model_list",), "model_list must be a list of one or more deployments")
    else:
        for index, entry in enumerate(models):
            if not (isinstance(entry, dict) and isinstance(entry.get("model_name"), str) and entry["model_name"]):
                yield Flaw(("model_list", index, "model_name"), "a deployment needs a model_name")
    sections = [
        name for name in ("router_settings", "litellm_settings") if not isinstance(config.get(name) or {}, dict)
    ]
    yield from (Flaw((name,), f"{name} must be a mapping") for name in sections)
    if sections:
        return
    if not _are_names(_listed((config.get("litellm_settings") or {}).get("callbacks"))):
        yield Flaw(("litellm_settings", "callbacks"), "callbacks must be a name or a list of names")
    for where, value in _kept(config):
        if "os.environ/" in repr(value):
            yield Flaw(where, f"{where[1]} refers to the environment, which the gate does not read: write the value")
        elif where[1] in FALLBACKS and not _names_only_groups(value):
            yield Flaw(where, f"{where[1]} must list model groups by name: parameters could send a request elsewhere")


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _are_names(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _names_only_groups(rules: Any) -> bool:
    return isinstance(rules, list) and all(
        isinstance(rule, str) or (isinstance(rule, dict) and len(rule) == 1 and _are_names(*rule.values()))
        for rule in rules
    )
