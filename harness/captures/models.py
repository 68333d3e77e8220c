"""Gives each deployment one name, although a request, its response and an error may each spell it differently."""

import re
from collections import defaultdict
from collections.abc import Sequence

from harness.captures.exchange import Exchange
from harness.captures.privacy import encodable

_AROUND_A_NAME = re.compile(r"^.*/|([-@](\d{4}-\d\d-\d\d|\d\d-\d\d|\d{3,8}|latest))?(:\w+)?$")
"""A vendor before it, and a snapshot's date or a variant after it."""
_NAMES_AN_ACCOUNT = ("ft:", "arn:", "projects/", "tunedModels/", "accounts/")


def name_models(exchanges: Sequence[Exchange], *, keeps_text: bool) -> None:
    behind_alias: dict[tuple[str, str], str] = {}
    spellings: dict[str, str] = {}
    hosts: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for exchange in exchanges:
        name, alias = exchange.asked, (exchange.host, exchange.asked)
        if exchange.served:
            is_as_asked = _AROUND_A_NAME.sub("", exchange.served) == _AROUND_A_NAME.sub("", name)
            name = behind_alias[alias] = name if is_as_asked else exchange.served
        elif not exchange.was_refused:
            # A refusal suggests that the alias led somewhere else this time.
            name = behind_alias.get(alias, name)
        is_private = name.startswith(_NAMES_AN_ACCOUNT) and not keeps_text
        name = spellings.setdefault(name, f"model-{len(spellings) + 1}" if is_private else encodable(name))
        number = hosts[name].setdefault(exchange.host, len(hosts[name]) + 1)
        exchange.model = name if number == 1 else f"{name} at host {number}"
