"""The rule for code that no corpus can assert: refusals of bad input, and words that only people read.

It goes by syntax alone, so it sets aside killed mutants as well as survivors.
"""

import ast

# What only raises an error, or only feeds a warning or an explanation.
_FUNCTIONS = ("wrong", "note_unknown", "note_parts", "unpaired")
_LISTS = ("calls.append", "results.append")
_ARGUMENTS = {
    **{"required": 3, "optional": 3, "identifier": 3, "note_block": 2, "_read_environment": 1, "_fallback_id": 2},
    **{"note_state": 0, "_skipped": 1},
}
_VALUES = ("warning", "why", "unanswered_calls", "orphaned_results", "unknown_items")
_LABELLED = "terms"


def assertable(source):
    """The module without all that. A mutant is set aside when it leaves this unchanged."""
    module = _Pruner().visit(ast.parse(source))
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    # A private constant goes too when nothing that is left reads it.
    return [ast.dump(node) for node in module.body if not _named(node).startswith("_") or _named(node) in used]


class _Pruner(ast.NodeTransformer):
    def visit(self, node):
        if _only_complains(node) or (isinstance(node, ast.FunctionDef) and node.name in _FUNCTIONS):
            return None
        if _named(node) in _VALUES:
            return None
        if _named(node) == _LABELLED and isinstance(node.value, ast.Dict):
            node.value.keys = []
        if (position := _ARGUMENTS.get(_callee(node))) is not None:
            del node.args[position : position + 1]
        return self.generic_visit(node)


def _only_complains(node):
    if isinstance(node, ast.If | ast.For):
        return not node.orelse and all(map(_only_complains, node.body))
    if isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Call):
        return _callee(node.value) in _FUNCTIONS or ast.unparse(node.value.func).endswith(_LISTS)
    return isinstance(node, ast.Raise | ast.Assert)


def _callee(node):
    function = getattr(node, "func", None)
    return getattr(function, "attr", getattr(function, "id", None))


def _named(node):
    """The name that an assignment or a keyword argument gives a value to."""
    if isinstance(node, ast.keyword):
        return node.arg or ""
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return getattr(node.targets[0] if isinstance(node, ast.Assign) else node.target, "id", "")
    return ""
