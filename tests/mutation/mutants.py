"""mutmut's mutants of the library, as edits to source text. No file is written."""

import ast
from pathlib import Path
from typing import NamedTuple

import libcst
from mutmut.mutation.file_mutation import MutationVisitor
from mutmut.mutation.mutators import mutation_operators
from mutmut.mutation.pragma_handling import IgnoredCode

LIBRARY = (Path("harness/policy"), Path("harness/safeguards"))
# These only list exports, word a message, or pass a call to a thread.
_NEITHER_DECIDE_NOR_REMEMBER = {
    *(package / "__init__.py" for package in LIBRARY),
    *(Path(f"harness/policy/{name}.py") for name in ("errors", "rules/wording", "serving/async_policy")),
}
_FOR_BAD_INPUT = ("PolicyError", "BodyError", "TypeError", "wrong")
FILES = sorted({path for package in LIBRARY for path in package.rglob("*.py")} - _NEITHER_DECIDE_NOR_REMEMBER)


class Mutant(NamedTuple):
    path: Path
    start: tuple[int, int]
    """Line and column."""
    end: tuple[int, int]
    code: str
    lines: range
    """It has no effect unless one of these is run."""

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
            name = getattr(statement.body[0].targets[0].target, "value", "_").lstrip("_")
            if name[:1].isupper() and not name.isupper():
                yield statement


def mutants_of(path, source):
    wrapper = libcst.MetadataWrapper(libcst.parse_module(source))
    visitor = _Visitor(wrapper.module)
    wrapper.visit(visitor)
    statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    for mutation in visitor.mutations:
        span = mutation.source_span
        first = max(node.lineno for node in statements if node.lineno <= span.start_line <= node.end_lineno)
        code = wrapper.module.code_for_node(mutation.mutated_node)
        start, end = (span.start_line, span.start_column), (span.end_line, span.end_column)
        yield Mutant(path, start, end, code, range(first, span.end_line + 1))


def lines_that_refuse(source):
    """Those of each `raise` for bad input, with the condition of an `if` that does nothing else."""
    lines = set()
    for node in ast.walk(ast.parse(source)):
        is_check = isinstance(node, ast.If) and not node.orelse and len(node.body) == 1
        statement = node.body[0] if is_check else node
        is_call = isinstance(statement, ast.Raise) and isinstance(statement.exc, ast.Call)
        if is_call and ast.unparse(statement.exc.func) in _FOR_BAD_INPUT:
            lines.update(range(node.lineno, node.end_lineno + 1))
    return lines
