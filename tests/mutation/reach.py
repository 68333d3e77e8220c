"""Which lines of the library a case runs, and so which cases a mutant can change."""

import ast
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager

from tests.mutation.mutants import LIBRARY

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
FILES = [path.resolve() for package in LIBRARY for path in package.rglob("*.py")]


class Tracer:
    """Notes each line as (file, number), under the side that is running."""

    def __init__(self):
        self.in_target, self.in_harness = set(), set()
        self._lines, self._files = self.in_harness, set(map(str, FILES))

    def __call__(self, frame, event, argument):
        if frame.f_code.co_filename not in self._files:
            return None
        self._lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self

    @contextmanager
    def running(self):
        sys.settrace(self)
        threading.settrace(self)
        try:
            yield self
        finally:
            sys.settrace(None)
            threading.settrace(None)

    def inside(self):
        return self._noting_in(self.in_target)

    def outside(self):
        return self._noting_in(self.in_harness)

    @contextmanager
    def _noting_in(self, lines):
        before, self._lines = self._lines, lines
        yield
        self._lines = before


class Outline:
    """The library's statements, and where each name is used."""

    def __init__(self, on_import):
        """`on_import` are the lines that run when the library is imported."""
        self._on_import = on_import
        self._trees = {str(path): ast.parse(path.read_text(encoding="utf-8")) for path in FILES}
        self._uses = defaultdict(set)
        for file, tree in self._trees.items():
            hints = [getattr(node, field, None) for node in ast.walk(tree) for field in ("annotation", "returns")]
            in_hints = {node for hint in filter(None, hints) for node in ast.walk(hint)}
            for node in set(ast.walk(tree)) - in_hints:
                if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                    self._uses[node.id if isinstance(node, ast.Name) else node.attr].add((file, node.lineno))

    def function_at(self, file, line):
        """The function or method whose body has the line, if any."""
        statement = self.statements_at(file, line)[-1]
        return statement if isinstance(statement, _FUNCTIONS) and line >= statement.body[0].lineno else None

    def statements_at(self, file, line):
        """That of the module and, if it is a class, that of the class."""
        outer = _at(self._trees[file].body, line)
        inner = _at(outer.body, line) if isinstance(outer, ast.ClassDef) else None
        return [outer, inner] if inner else [outer]

    def runs_on_import(self, file, line):
        function = self.function_at(file, line)
        return not function or not self._on_import.isdisjoint(_body_of(file, function))

    def lines_that_depend_on(self, file, line):
        """Of a line that runs on import: those that name what it makes, or anything that is made of that."""
        found, waiting, seen = set(), [(file, line)], set()
        while waiting:
            seen.add(place := waiting.pop())
            file, line = place
            statements = self.statements_at(file, line)
            if isinstance(statements[-1], _FUNCTIONS):
                if not self.runs_on_import(file, line):
                    starts = [one.lineno for one in ast.walk(statements[-1]) if isinstance(one, ast.stmt)]
                    first = max(start for start in starts if start <= line)
                    found |= {(file, number) for number in range(first, line + 1)}
                    continue
                found |= _body_of(file, statements[-1])
            for name in (name for statement in statements for name in _names_made_by(statement)):
                # A module's private name means something else in another.
                is_local = name.startswith("_") and len(statements) == 1
                uses = self._uses[name] - seen
                waiting += [use for use in uses if use[0] == file or not is_local]
        return found


def _at(statements, line):
    def first_line(statement):
        return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))

    return next((one for one in statements if first_line(one) <= line <= one.end_lineno), None)


def _body_of(file, function):
    return {(file, number) for number in range(function.body[0].lineno, function.end_lineno + 1)}


def _names_made_by(statement):
    if hasattr(statement, "name"):
        return [statement.name]
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
