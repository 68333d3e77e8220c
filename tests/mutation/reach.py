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

    def __init__(self):
        self._trees = {str(path): ast.parse(path.read_text(encoding="utf-8")) for path in FILES}
        self._uses = defaultdict(set)
        for file, tree in self._trees.items():
            for node in ast.walk(tree):
                if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                    self._uses[node.id if isinstance(node, ast.Name) else node.attr].add((file, node.lineno))

    def function_at(self, file, line):
        """The function or method whose body has the line, if any."""
        statement = self._statement_at(self._trees[file].body, line)
        if isinstance(statement, ast.ClassDef):
            statement = self._statement_at(statement.body, line)
        return statement if isinstance(statement, _FUNCTIONS) and line >= statement.body[0].lineno else None

    def lines_that_depend_on(self, file, line):
        """Of a constant: those that name it, or a constant that is made of it. None where that cannot be told."""
        found, waiting, seen = set(), [(file, line)], set()
        while waiting:
            seen.add(place := waiting.pop())
            file, line = place
            if function := self.function_at(file, line):
                first = max(
                    one.lineno for one in ast.walk(function) if isinstance(one, ast.stmt) and one.lineno <= line
                )
                found |= {(file, number) for number in range(first, line + 1)}
                continue
            statement = self._statement_at(self._trees[file].body, line)
            if not isinstance(statement, ast.Assign | ast.AnnAssign):
                return None
            for name in ast.walk(statement):
                if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                    # A private name means something else in another file.
                    uses = {use for use in self._uses[name.id] if use[0] == file or not name.id.startswith("_")}
                    waiting += uses - seen
        return found

    def _statement_at(self, statements, line):
        return next((one for one in statements if one.lineno <= line <= one.end_lineno), None)
