"""A request as it arrives, and as it is once a platform's envelope is off."""

from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from harness.providers.parts import Json


class PlatformRequest(Struct, frozen=True, kw_only=True):
    method: str
    raw_path: str
    raw_query: str
    header_values: dict[str, list[str]]
    """The values of each header, by its name in lower case."""

    @property
    def path(self) -> str:
        return unquote(self.raw_path).rstrip("/")

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.raw_query))

    @property
    def headers(self) -> dict[str, str]:
        return {name: ", ".join(values) for name, values in self.header_values.items()}

    def has_bearer(self, key: str) -> bool:
        return self.headers.get("authorization") == f"Bearer {key}"


class Unwrapped(Struct, frozen=True, kw_only=True):
    """The request as the API's own host would get it. The journal shows this."""

    body: Json
    headers: dict[str, str]
    stream: bool
