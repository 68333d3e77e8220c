"""The clouds that serve the same APIs in an envelope of their own. A request's path says which one it is for."""

from harness.providers.platforms.azure import Azure
from harness.providers.platforms.bedrock import Bedrock
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import Request
from harness.providers.platforms.vertex import Vertex


def platform_for(request: Request) -> Platform:
    cloud = next((cloud for cloud in (Bedrock, Vertex, Azure) if cloud.PATHS.match(request.path)), Platform)
    return cloud(request)
