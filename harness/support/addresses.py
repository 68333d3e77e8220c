"""The URLs that users' files give."""

import ipaddress
import os
import re
from functools import lru_cache
from urllib.parse import urlsplit

WRONG_ADDRESS = (401, 403, 404)
"""As the status of a run's first answer, these mean that its url, model or key is wrong."""


def address_of(url: str) -> tuple[str, int] | None:
    """The host and the port. None unless the URL is http or https, without a user, a query or a fragment."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme, 0)
        (parts.hostname or "").encode("idna")
    except ValueError:
        return None
    is_plain = parts.scheme in ("http", "https") and not re.search(r"[@?#\s]", url) and url.isprintable()
    return (parts.hostname, port) if parts.hostname and is_plain else None


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def joined_url(base: str, path: str) -> str:
    """`path` starts with its API's version. A base that ends in a version, as many providers state theirs, keeps it."""
    base = base.rstrip("/")
    version = re.search(r"(?<=[^/])/v\d+(?:alpha|beta)?(?:/openai)?$", base)
    if not version:
        return base + path
    # Gemini's /upload and /download come before the version.
    return base[: version.start()] + re.sub(r"/v\d\w*", version[0], path, count=1)


def cause_of(error: OSError | UnicodeError) -> str:
    """Why listening or connecting failed, without the address that asyncio repeats."""
    number = getattr(error, "errno", None) or 0
    return os.strerror(number) if number > 0 else str(error)


def proxy_for(url: str) -> str | None:
    """The forward proxy that HTTPS_PROXY, ALL_PROXY and their kin name for a URL, read as the SDKs read them.

    aiohttp would look again for each request, and read .netrc too.
    """
    from urllib.request import getproxies, proxy_bypass  # Slow to import.

    parts = urlsplit(url)
    is_direct = is_loopback(parts.hostname or "") or proxy_bypass(parts.netloc)
    proxies = getproxies()
    if is_direct or not (proxy := proxies.get(parts.scheme) or proxies.get("all")):
        return None
    if "://" in proxy and not proxy.lower().startswith(("http://", "https://")):
        # The variable's value is not shown, since it may hold a password.
        raise OSError(
            f"the forward proxy for {parts.hostname} is no HTTP proxy: change it, or add that host to NO_PROXY"
        )
    return proxy if "://" in proxy else f"http://{proxy}"
