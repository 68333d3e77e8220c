"""Claude and Gemini on Google's Vertex AI. The backend's URL names the API's version, the project and the location."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC
from math import inf
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from harness.documents.flaw import Flaw
from harness.policy import ErrorRule, Reply
from harness.proxy.call import Call
from harness.proxy.credentials import Credentials, MissingCredentialsError, Token
from harness.proxy.encoding import parsed_object
from harness.proxy.endpoints import Endpoint
from harness.proxy.platforms import claude
from harness.proxy.platforms.base import Envelope, Inner, Platform, without

if TYPE_CHECKING:
    from harness.proxy.file import Backend

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_LOCATION = re.compile(r"/v\d\w*/projects/[^/]+/locations/[^/]+/?$")
_GEMINIS_FILES = b"generativelanguage.googleapis.com/"
_WHOLE_REQUEST = ("generateContentRequest", "generate_content_request")


class Vertex(Platform):
    apis = ("anthropic-messages", "gemini")
    key_header = "authorization"
    error_rules = (
        ErrorRule(blames="account", status=403, code="PERMISSION_DENIED"),
        ErrorRule(blames="backend", status=404, words="Publisher Model"),
    )
    refuses_betas = True

    def has(self, endpoint: Endpoint) -> bool:
        return endpoint.kind in ("turn", "count")

    def lacks(self, call: Call) -> str:
        if call.api != "gemini":
            return claude.lacking(call.body, {})
        return "files" if _GEMINIS_FILES in call.data and any(map(_is_an_upload, _parts_of(call.body))) else ""

    def flaws(self, backend: "Backend") -> Iterator[Flaw]:
        if not _LOCATION.search(backend.url):
            hint = "as in https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global"
            yield Flaw(("url",), "the url must end in the API's version, a project and a location", hint)
        if backend.aws_region:
            yield Flaw(("aws_region",), "this does nothing on Vertex", at_key=True)

    def extra_packages(self, backend: "Backend") -> tuple[str, ...]:
        return () if backend.has_a_key or backend.pass_client_key else ("google.auth", "requests")

    def own_credentials(self, backend: "Backend") -> Credentials:
        return _GoogleCredentials()

    def wrap(self, backend: "Backend", base: str, inner: Inner) -> Envelope:
        publishers = f"{base.rstrip('/')}/publishers"
        model = quote(inner.model, safe="@")
        is_a_count = inner.call.endpoint.kind == "count"
        if inner.call.api == "gemini":
            method = inner.call.path.string.rpartition(":")[2]
            body = _to_be_counted(inner.body) if is_a_count else inner.body
            return Envelope(f"{publishers}/google/models/{model}:{method}", inner.call.query, inner.headers, body)
        body = without(inner.body, lambda name: name == "model" and not is_a_count)
        body.setdefault("anthropic_version", claude.version_for(inner.headers, "vertex-2023-10-16"))
        method = "streamRawPredict" if body.get("stream") and not is_a_count else "rawPredict"
        url = f"{publishers}/anthropic/models/{'count-tokens' if is_a_count else model}:{method}"
        return Envelope(url, "", without(inner.headers, lambda name: name == claude.VERSION_HEADER), body)

    def unwrap_error(self, call: Call, status: int, headers: Mapping[str, str], data: bytes) -> Reply:
        """Google's own errors come before Claude sees the request, and a stream's may be in a list."""
        document = parsed_object(data.strip().removeprefix(b"[").removesuffix(b"]"))
        if call.api == "gemini" or document.get("type") == "error":
            return Reply(status=status, headers=headers, body=data)
        error = document["error"] if isinstance(document.get("error"), dict) else {}
        message = str(error.get("message") or data.decode(errors="replace"))
        return claude.error_reply(status, headers, message, without(error, lambda name: name in ("message", "code")))


class _GoogleCredentials(Credentials):
    """google-auth finds them, as Google's own tools would."""

    _found: Any = None

    def find(self) -> None:
        import google.auth
        from google.auth.exceptions import GoogleAuthError

        try:
            self._found, _ = google.auth.default(scopes=[_SCOPE])
        except GoogleAuthError:
            raise MissingCredentialsError("google-auth finds no credentials that it can use") from None

    def inherit(self, earlier: Self) -> None:
        super().inherit(earlier)
        self._found = earlier._found

    def fetch(self, *, was_refused: bool) -> Token:
        from google.auth.transport.requests import Request

        if self._found is None:
            self.find()
        found = self._found
        found.refresh(Request())
        return Token(found.token, (found.token,), found.expiry.replace(tzinfo=UTC).timestamp() if found.expiry else inf)

    def headers_for(self, token: Token, method: str, url: str, headers: dict[str, str], data: bytes) -> dict[str, str]:
        project = headers.get("x-goog-user-project") or self._found.quota_project_id
        return {"authorization": f"Bearer {token.value}"} | ({"x-goog-user-project": project} if project else {})


def _to_be_counted(body: dict[str, Any]) -> dict[str, Any]:
    """Gemini's own API counts a whole request inside a field. Vertex has its fields at the top."""
    whole = next((body[name] for name in _WHOLE_REQUEST if isinstance(body.get(name), dict)), None)
    if whole is None:
        return body
    return without(whole, lambda name: name.replace("_", "").lower() in ("model", "toolconfig", "safetysettings"))


def _parts_of(body: dict[str, Any]) -> Iterator[object]:
    contents = body.get("contents")
    for content in contents if isinstance(contents, list) else ():
        if isinstance(content, dict) and isinstance(parts := content.get("parts"), list):
            yield from parts


def _is_an_upload(part: object) -> bool:
    file = part.get("fileData") or part.get("file_data") if isinstance(part, dict) else None
    return _GEMINIS_FILES.decode() in str(file)
