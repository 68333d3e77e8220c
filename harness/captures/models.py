"""Gives each deployment one name, although a request, its response and an error may each spell it differently."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from harness.captures.exchange import CapturedExchange
from harness.support.credentials import redacted
from harness.support.text import encodable

_AROUND_A_NAME = re.compile(r"^.*/|([-@](\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,8}|latest))?(:\w+)?$")
"""Matches a vendor before a model's name, and a snapshot's date or a variant after it."""
_VENDORS = """
    amazon anthropic azure azure_ai bedrock cerebras cohere converse deepinfra deepseek deepseek-ai fireworks_ai gemini
    google groq hosted_vllm huggingface meta meta-llama microsoft minimax mistral mistralai models moonshot moonshotai
    nvidia ollama ollama_chat openai openrouter perplexity qwen responses together_ai vertex_ai x-ai xai z-ai zai-org
"""
_PLAIN = re.compile(
    rf"(({'|'.join(_VENDORS.split())})/)*[a-z0-9][\w. -]*(@(\d+|latest))?(:(\d|[a-z]\w*|[\d.x]+[bm][\w.-]*))?",
    re.ASCII | re.IGNORECASE,
)
"""A plain name has only known vendors before it. Any other prefix may be an account or a folder."""
_TELLING = re.compile(r"(^|[\W_])ft([\W_]|$)|[0-9a-f]{10}|\.[a-z]+(:|$)|\d+(\.\d+){3}", re.IGNORECASE)
"""A name is private if it shows a fine-tune, an account's or an endpoint's number, a host, a file or an address."""


def name_models(exchanges: Sequence[CapturedExchange], *, keeps_text: bool) -> None:
    behind_alias: dict[tuple[str, str], str] = {}
    spellings: dict[str, str] = {}
    hosts: defaultdict[str, dict[str, int]] = defaultdict(dict)
    written = {name for exchange in exchanges for name in (exchange.asked, exchange.served)} - {""}
    placeholders = (f"model-{number}" for number in count(1) if f"model-{number}" not in written)
    for exchange in exchanges:
        name = exchange.asked
        alias = (exchange.host, exchange.asked)
        if exchange.served:
            is_as_asked = _AROUND_A_NAME.sub("", exchange.served) == _AROUND_A_NAME.sub("", name)
            if not is_as_asked:
                name = exchange.served
            behind_alias[alias] = name
        else:
            behind = behind_alias.get(alias)
            exchange.may_be_alias = behind != name if behind else len(written) == 1
            # A refusal suggests that the alias led somewhere else this time.
            if behind and not exchange.was_refused:
                name = behind
        if name not in spellings:
            spellings[name] = encodable(name) if _may_stay(name, keeps_text) else next(placeholders)
        name = spellings[name]
        number = hosts[name].setdefault(exchange.host, len(hosts[name]) + 1)
        exchange.model = name if number == 1 else f"{name} at host {number}"


def _may_stay(name: str, keeps_text: bool) -> bool:
    if redacted(name) != name:
        return False
    return keeps_text or bool(_PLAIN.fullmatch(name) and not _TELLING.search(name))
