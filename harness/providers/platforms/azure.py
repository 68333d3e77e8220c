"""OpenAI's APIs on Azure: under /openai/v1, or in the older form with a deployment and an `api-version`."""

import re

from msgspec.structs import replace

from harness.providers.emulator import Response
from harness.providers.parts import Api, Json, RefusalError
from harness.providers.platforms.direct import Platform
from harness.providers.platforms.request import Unwrapped

_DEPLOYMENT = re.compile(r"/openai/deployments/([^/]+)/")
_RULES_OF_AZURES_FRONT = ("unknown-key", "unknown-path", "azure-api-version")


def apis_at(path: str) -> tuple[Api, ...]:
    """A deployment's path serves only Chat Completions, since Responses names its deployment in the body."""
    return ("openai-chat",) if _DEPLOYMENT.match(path) else ("openai-chat", "openai-responses")


class Azure(Platform):
    PATHS = re.compile("/openai/")

    def route(self) -> None:
        super().route()
        path = self.request.path
        if not (path.startswith("/openai/v1/") or self.request.query.get("api-version")):
            raise RefusalError("azure-api-version", "Resource not found", status=404)
        if self.api not in apis_at(path):
            raise self.unknown_path()

    def has_key(self, key: str, data: bytes) -> bool:
        is_given = self.request.has_bearer(key) or self.request.headers.get("api-key") == key
        return is_given or self.is_signed_for_aws(key, data)

    def unwrap(self, body: Json) -> Unwrapped:
        plain = super().unwrap(body)
        deployment = _DEPLOYMENT.match(self.request.path)
        return replace(plain, body=body | {"model": deployment[1]}) if deployment else plain

    def refuse(self, refusal: RefusalError) -> Response:
        if refusal.rule not in _RULES_OF_AZURES_FRONT:
            return super().refuse(refusal)
        return Response(refusal.status, [{"error": {"code": str(refusal.status), "message": refusal.message}}])
