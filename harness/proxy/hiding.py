"""Keeps a backend's credentials and settings out of what its clients see."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote

from harness.proxy.credentials import Credentials
from harness.proxy.file import Backend

_HIDDEN = b"[hidden]"
_MIN_LENGTH = 8
"""What is shorter is no secret, and hiding it would garble other words."""
_MIN_RANDOM_LENGTH = 20
"""A key that is shorter may be a word such as `lm-studio`, which a model may write by chance."""
_ERROR = re.compile(rb'"error"\s*:\s*[{"]|"type"\s*:\s*"(error|response\.failed)"|^event: ?error', re.MULTILINE)
_NAMES_A_KEY = re.compile(
    r"code|(.*[-_])?(authorization|(api|subscription)[-_]?key|token|secret|sig|signature|password|cookie)",
    re.IGNORECASE,
)
_NAMES_NO_SECRET = re.compile(r"version|beta|^accept|^content-", re.IGNORECASE)


class Hiding:
    def __init__(self, backend: Backend, credentials: Credentials | None) -> None:
        self._credentials = credentials
        settings = [*backend.headers.items(), *backend.query.items()]
        self._keys_in_settings = tuple(value for name, value in settings if _NAMES_A_KEY.fullmatch(name))
        self._settings = tuple(value for name, value in settings if not _NAMES_NO_SECRET.search(name))

    def in_an_error(self, data: bytes) -> bytes:
        """An error may quote any part of its request."""
        return _hidden(data, _own_forms_of(self._keys() + self._settings, _MIN_LENGTH))

    def in_an_answer(self, data: bytes) -> bytes:
        """A model's words stay as they are. But an answer that has begun may still end in an error."""
        hidden = self.in_an_error(data)
        if hidden == data or _ERROR.search(data):
            return hidden
        return _hidden(data, _own_forms_of(self._keys(), _MIN_RANDOM_LENGTH))

    def in_headers(self, headers: Mapping[str, str]) -> Mapping[str, str]:
        values = _as_bytes("\n".join(headers.values()))
        if self.in_an_error(values) == values:
            return headers
        return {
            name: self.in_an_error(_as_bytes(value)).decode(errors="surrogateescape") for name, value in headers.items()
        }

    def _keys(self) -> tuple[str, ...]:
        return (*(self._credentials.secrets if self._credentials else ()), *self._keys_in_settings)


def without_secrets(data: bytes, secrets: Iterable[str]) -> bytes:
    return _hidden(data, _forms_of(secrets, _MIN_LENGTH))


def without_secrets_among_words(data: bytes, secrets: Iterable[str]) -> bytes:
    """A secret that may be a common word is hidden only in an error."""
    return _hidden(data, _forms_of(secrets, _MIN_LENGTH if _ERROR.search(data) else _MIN_RANDOM_LENGTH))


def _forms_of(secrets: Iterable[str], min_length: int) -> list[bytes]:
    """Each with and without a scheme such as Bearer: as it is, in a URL, and as PHP and .NET write it in JSON."""
    texts = [secret for secret in secrets if secret.isascii()]
    plain = [form for secret in texts for form in (secret.rpartition(" ")[2], secret) if len(form) >= min_length]
    escaped = [(form, quote(form, safe=""), form.replace("/", r"\/"), form.replace("+", r"\u002B")) for form in plain]
    return list(dict.fromkeys(_as_bytes(form) for forms in escaped for form in forms))


_own_forms_of = lru_cache(256)(_forms_of)


def _hidden(data: bytes, forms: Iterable[bytes]) -> bytes:
    for form in forms:
        data = data.replace(form, _HIDDEN)
    return data


def _as_bytes(value: str) -> bytes:
    return value.encode(errors="surrogateescape")
