"""The errors that every layer of the library may raise."""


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
