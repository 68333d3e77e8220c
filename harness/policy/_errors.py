"""The errors that the library raises."""


class PolicyError(ValueError):
    """A setting or an argument that the policy cannot work with. `field` names it."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"
