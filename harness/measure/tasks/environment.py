"""A task's environment is the user's own, with every way to a model leading to the relay."""

import os
import re
from pathlib import Path

from harness.measure.plan import Plan
from harness.proxy.hiding import without_secrets, without_secrets_among_words

_READ_BY_SDKS = ("OPENAI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")
_OF_A_PROVIDER = re.compile(
    r"(OPENAI|CODEX|AZURE|ANTHROPIC|CLAUDE_CODE|GEMINI|GOOGLE|OPENROUTER|DEEPSEEK|MISTRAL|MOONSHOT|XAI|GROQ|TOGETHER"
    r"|FIREWORKS|CEREBRAS|COHERE)\w*_((API|ADMIN)_KEY|O?AUTH_TOKEN)|AWS_BEARER_TOKEN_BEDROCK"
)
_LEADS_PAST_THE_RELAY = re.compile(
    r"(OPENAI|ANTHROPIC|GEMINI)_API_(BASE|URL)|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|GOOGLE_GENAI_USE_VERTEXAI"
)


def own_keys() -> list[str]:
    """The user's keys for providers, whether or not an arm has them."""
    return [value.strip() for name, value in os.environ.items() if _OF_A_PROVIDER.fullmatch(name)]


def environment_for(plan: Plan, keys: list[str], folder: Path, url: str, relay_key: str) -> dict[str, str]:
    """No variable holds any of the `keys`."""
    inherited = {
        name: _without_keys(value, keys)
        for name, value in os.environ.items()
        if not (_OF_A_PROVIDER.fullmatch(name) or _LEADS_PAST_THE_RELAY.fullmatch(name))
    }
    key_variables = [*_READ_BY_SDKS, *(arm.key_env for arm in plan.arms.values() if arm.key_env)]
    return {
        **inherited,
        **dict.fromkeys(key_variables, relay_key),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), _hosts_without_a_proxy()),
        "OPENAI_BASE_URL": f"{url}/v1",
        "ANTHROPIC_BASE_URL": url,
        "GOOGLE_GEMINI_BASE_URL": url,
        "PWD": str(folder),
    }


def _without_keys(value: str, keys: list[str]) -> str:
    """A made-up key such as `lm-studio` may also be a part of a path."""
    hide = without_secrets if set(value.split()) & set(keys) else without_secrets_among_words
    return os.fsdecode(hide(os.fsencode(value), keys))


def _hosts_without_a_proxy() -> str:
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if not hosts:
        return "127.0.0.1"
    # A star stands for every host only when it is alone.
    return hosts if hosts == "*" else f"{hosts},127.0.0.1"
