"""The errors that the library raises."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.policy.rules.decision import Decision


class PolicyError(ValueError):
    """A setting or an argument that the policy cannot work with. `field` names it."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


def _json_path(path: tuple[str | int, ...]) -> str:
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)


class BodyError(PolicyError):
    """A request body that is not what its API allows. `field` is the JSON path, and `path` its parts."""

    def __init__(self, path: tuple[str | int, ...], problem: str) -> None:
        super().__init__(_json_path(path), problem)
        self.path = path
        self.args = (path, problem)


class StoreError(Exception):
    """The store cannot be reached, or holds a record that cannot be read."""


class UnservedError(Exception):
    """The client must get an error. `status`, `headers` and `body` are ready for it, and are a backend's own if one
    answered. `decision` is set for a rejection."""

    def __init__(
        self,
        status: int,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
        decision: "Decision | None" = None,
    ) -> None:
        super().__init__(status, message)
        self.status, self.decision = status, decision
        self.headers = {name.lower(): value for name, value in (headers or {}).items()}
        self.body = message.encode(errors="replace") if body is None else body

    def __str__(self) -> str:
        return str(self.args[1])
