"""mutmut's mutants of the deciding code, as edits to source text. No file is written."""

from pathlib import Path
from typing import NamedTuple

import libcst
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode

_POLICY = ("rules", "preflight", "situation", "scoring", "rescue", "gate", "decision", "facts", "issuers")
FILES = [
    *(Path(f"harness/policy/_{name}.py") for name in _POLICY),
    *sorted(Path("harness/policy/_wire").glob("*.py")),
    *sorted(Path("harness/safeguards").glob("_[!_]*.py")),
]


class Mutant(NamedTuple):
    path: Path
    start: tuple[int, int]
    """Line and column."""
    end: tuple[int, int]
    code: str
    function: int | None
    """The first line of the function that it changes; None for a constant or a field's default."""

    def applied_to(self, source):
        lines = source.splitlines(keepends=True)
        start, end = (sum(map(len, lines[: line - 1])) + column for line, column in (self.start, self.end))
        return source[:start] + self.code + source[end:]


class _Visitor(MutationVisitor):
    """Adds properties, constants and field defaults, which mutmut skips only because its runner cannot swap them."""

    def __init__(self, module):
        super().__init__(mutation_operators, IgnoredCode(set(), set(), set()))
        self._declarations = set(_declarations(module))

    def _skip_node_and_children(self, node):
        if isinstance(node, libcst.FunctionDef):
            return False
        return node in self._declarations or super()._skip_node_and_children(node)


def _declarations(module):
    """What mutmut does not mutate either: a class's options, and type aliases, which are in CamelCase."""
    for statement in module.body:
        if isinstance(statement, libcst.ClassDef):
            yield from statement.keywords
        elif isinstance(statement, libcst.SimpleStatementLine) and isinstance(statement.body[0], libcst.Assign):
            name = statement.body[0].targets[0].target.value
            if name[0].isupper() and not name.isupper():
                yield statement


def mutants_of(path, source):
    wrapper = libcst.MetadataWrapper(libcst.parse_module(source))
    visitor = _Visitor(wrapper.module)
    wrapper.visit(visitor)
    positions = wrapper.resolve(libcst.metadata.PositionProvider)
    for mutation in visitor.mutations:
        span, outer = mutation.source_span, mutation.contained_by_top_level_function
        function = None
        if isinstance(outer, libcst.FunctionDef):
            function = positions[outer.decorators[0] if outer.decorators else outer].start.line
        code = wrapper.module.code_for_node(mutation.mutated_node)
        yield Mutant(path, (span.start_line, span.start_column), (span.end_line, span.end_column), code, function)
