"""The clouds that serve the same APIs in an envelope of their own. A request's path says which one it is for."""

from typing import get_args

from harness.providers.parts import Api
from harness.providers.platforms import bedrock, claude
from harness.providers.platforms.azure import Azure, apis_at
from harness.providers.platforms.bedrock import Bedrock
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import PlatformRequest
from harness.providers.platforms.vertex import Vertex

LACKED = {"bedrock": bedrock.LACKED, "vertex": claude.LACKED_BY_BOTH}
"""The features of Messages that each cloud refuses."""


def apis_under(base: str) -> tuple[Api, ...]:
    """The APIs that the path of a base URL does not rule out."""
    return apis_at(f"{base}/") if Azure.PATHS.match(f"{base}/") else get_args(Api)


def platform_for(request: PlatformRequest) -> Platform:
    cloud = next((cloud for cloud in (Bedrock, Vertex, Azure) if cloud.PATHS.match(request.path)), Platform)
    return cloud(request)
