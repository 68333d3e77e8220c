"""Dumps of servers that releases wrote to, at the time 1000: a name and a value a line."""

import json
import uuid
from pathlib import Path

from harness.policy import Policy, RedisStore


def dump(name):
    return dict(line.split(" ", 1) for line in Path(__file__).with_name(name).read_text().splitlines())


STORED = dump("redis.v1.txt")


def stored(format_):
    (value,) = [value for value in map(json.loads, STORED.values()) if value["format"] == format_]
    return value


def upgraded(server, values=STORED):
    """Today's policy on a server that holds those values."""
    client, prefix = server.client(), f"{uuid.uuid4()}:"
    client.mset({prefix + name: value for name, value in values.items()})
    return Policy(store=RedisStore(client, prefix=f"{prefix}routing:"), clock=lambda: 1002.0)


def contains(new, old):
    """Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old
