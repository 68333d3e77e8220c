"""A backend's key: from a variable, a file or a command."""

import base64
import os
import re
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from math import inf
from pathlib import Path

from harness.documents.backends import secret
from harness.proxy import credentials
from harness.proxy.credentials import Credentials, HangError, MissingCredentialsError, Token
from harness.proxy.encoding import parsed_object

_MAX_KEY_BYTES = 64 * 1024
_TOKEN_FIELDS = ("accessToken", "access_token", "token")
_QUOTED = re.compile(r"""^(["'])(.*)\1$""")
_ONLY_A_KEY = re.compile(r"""(?![A-Z]+(_[A-Z]+)*=[^=])((?i:bearer|basic) )?[^\s"'{}]+""")
"""Not a sentence, JSON or a line of a `.env` file."""


class Key(Credentials):
    """It is put into a header by whoever knows the request's API."""

    def find(self) -> None:
        self.keep(self.fetch(was_refused=False))


class KeyFromVariable(Key):
    def __init__(self, variable: str) -> None:
        super().__init__()
        self._variable = variable

    def fetch(self, *, was_refused: bool) -> Token:
        return _token(secret(self._variable), inf, f"the variable {self._variable}")


class KeyFromFile(Key):
    """The file is read again when its key is refused, since a store of secrets may have replaced it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def fetch(self, *, was_refused: bool) -> Token:
        try:
            with self._path.open("rb") as file:
                data = file.read(_MAX_KEY_BYTES + 1)
        except OSError as error:
            # The path is not shown, since a key may have been pasted in its place.
            raise MissingCredentialsError(f"its key_file cannot be read: {error.strerror}") from None
        return _token_in(data, "its key_file")


class KeyFromCommand(Key):
    def __init__(self, command: str | tuple[str, ...], folder: Path) -> None:
        super().__init__()
        self._words = shlex.split(command) if isinstance(command, str) else command
        self._folder = folder

    def fetch(self, *, was_refused: bool) -> Token:
        return _token_in(self._output(), "the output of its key_command")

    def _output(self) -> bytes:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        try:
            process = subprocess.Popen(self._words, cwd=self._folder, start_new_session=True, **pipes)  # type: ignore[call-overload]
        except OSError as error:
            raise MissingCredentialsError(f"its key_command cannot be run: {error.strerror}") from None
        # It is ended a little before its requests give up, so that the next of them does not start a second one.
        seconds = credentials.FETCH_SECONDS * 0.9
        with process:
            try:
                output: bytes = process.communicate(timeout=seconds)[0]
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise HangError(f"its key_command did not end within {seconds:g} s") from None
        if process.returncode:
            raise MissingCredentialsError(f"its key_command exited with status {process.returncode}")
        return output


def _token_in(data: bytes, source: str) -> Token:
    """It stands alone, in quotes, or in the JSON that OAuth servers and Azure's CLI write."""
    text = data.decode("utf-8-sig", errors="replace").strip()
    fields = parsed_object(text.encode())
    key = next((value for name in _TOKEN_FIELDS if isinstance(value := fields.get(name), str)), text)
    key = _QUOTED.sub(r"\2", key.strip())
    if key and not _ONLY_A_KEY.fullmatch(key):
        raise MissingCredentialsError(f"{source} must hold nothing but the key, or JSON with an access_token")
    return _token(key, _expiry(key, fields), source)


def _token(text: str, expires_at: float, source: str) -> Token:
    key = text.strip()
    if not key:
        raise MissingCredentialsError(f"{source} holds no key")
    if len(key) > _MAX_KEY_BYTES or not (key.isascii() and key.isprintable()):
        raise MissingCredentialsError(f"{source} must hold one line of ASCII, and nothing but the key")
    return Token(key, (key,), expires_at)


def _expiry(key: str, fields: dict[str, object]) -> float:
    """From the command's JSON, or from a JWT's own claim. A token that names none is kept until it is refused."""
    claims: dict[str, object] = {}
    if key.count(".") == 2:
        with suppress(ValueError):
            claims = parsed_object(base64.urlsafe_b64decode(key.split(".")[1] + "=="))
    for stated, since in (
        (fields.get("expires_on"), 0),
        (fields.get("expires_in"), time.time()),
        (claims.get("exp"), 0),
    ):
        with suppress(ValueError):
            return since + float(str(stated))
    return inf
