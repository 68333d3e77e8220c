"""Where a backend really is. A platform changes the address, the credentials, the envelope and the framing.

It translates nothing, and the rest of the proxy knows it only as a `Platform`. To add one, write its module and add it
to the table here. These modules import their cloud's libraries only when those are needed.
"""

from typing import Literal

from harness.proxy.platforms.base import Envelope, Inner, Platform
from harness.proxy.platforms.bedrock import Bedrock
from harness.proxy.platforms.vertex import Vertex

__all__ = ["Envelope", "Inner", "Platform", "PlatformName", "platform_named"]

PlatformName = Literal["bedrock", "vertex"]

_PLATFORMS: dict[PlatformName | None, Platform] = {None: Platform(), "bedrock": Bedrock(), "vertex": Vertex()}


def platform_named(name: PlatformName | None) -> Platform:
    return _PLATFORMS[name]
