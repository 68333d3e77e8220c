"""Says which of the package's extras a feature needs."""

from importlib.util import find_spec


class MissingExtraError(OSError):
    """A feature needs a package that is not installed. The exit status is 3."""


def require_extra(extra: str, *packages: str) -> None:
    for package in packages:
        if not _is_installed(package):
            raise MissingExtraError(f"this needs {package}: install routing-harness with its {extra} extra")


def _is_installed(package: str) -> bool:
    try:
        return find_spec(package) is not None
    except ModuleNotFoundError:  # The package that would hold it is missing too.
        return False
