"""Signs requests to AWS. botocore finds the credentials, as the AWS CLI would."""

import re
import time
from typing import Any
from urllib.parse import urlsplit

from harness.proxy.credentials import Credentials, MissingCredentialsError, Token

_SERVICES = ("bedrock-mantle", "aws-external-anthropic")
"""These sign under their own names, and all else of Bedrock under `bedrock`."""
_LOOK_AGAIN_SECONDS = 600
"""botocore refreshes credentials when they are asked for in their last 15 minutes."""


def region_in(url: str) -> str:
    found = re.search(r"\.([a-z]{2,4}(?:-[a-z]+)+-\d)\.", urlsplit(url).hostname or "")
    return found[1] if found else ""


class Signer(Credentials):
    def __init__(self, region: str, url: str) -> None:
        super().__init__()
        host = urlsplit(url).hostname or ""
        self._service = next((service for service in _SERVICES if service in host.split(".")), "bedrock")
        self._region = region
        self._found: Any = None

    def find(self) -> None:
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session

        try:
            self._found = Session().get_credentials()
        except BotoCoreError as error:
            raise MissingCredentialsError(f"botocore cannot load AWS credentials ({type(error).__name__})") from None
        if self._found is None:
            raise MissingCredentialsError("botocore finds no AWS credentials")

    def fetch(self, *, was_refused: bool) -> Token:
        # Another program may have renewed a file of credentials, which botocore reads only once.
        if was_refused or self._found is None:
            self.find()
        frozen = self._found.get_frozen_credentials()
        return Token(frozen, tuple(filter(None, frozen[:3])), time.time() + _LOOK_AGAIN_SECONDS)

    def headers_for(self, token: Token, method: str, url: str, headers: dict[str, str], data: bytes) -> dict[str, str]:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        # A forward proxy may change any other header, which would void a signature over it.
        signed = {name: value for name, value in headers.items() if name.startswith(("x-amz", "content-type"))}
        request = AWSRequest(method=method, url=url, headers=signed, data=data)
        SigV4Auth(token.value, self._service, self._region).add_auth(request)
        return {name.lower(): value for name, value in request.headers.items()}
