"""Generates the API reference: `python -m tests.api_page`. It reads the source, and imports nothing."""

import ast
from pathlib import Path

import griffe

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/reference/api.md"
PACKAGES = ("policy", "safeguards", "litellm", "targets")

_OPENING = """# API reference

`make schemas` generates this page from the code. Every name here [stays stable](compatibility.md), and nothing else
does. A class with a table of fields takes them as keywords. For examples, see [Protect my own router](../router.md).
"""
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "min_length": "a length of at least"}


def generated():
    harness, blocks = griffe.load("harness", search_paths=[ROOT], allow_inspection=False), [_OPENING.strip()]
    for package in (harness[name] for name in PACKAGES):
        names = sorted(map(str, package.exports), key=str.lower)
        blocks += [f"## {package.path}", _words(package)]
        for name in names:
            blocks += [f"### {name}", *_entry(package[name])]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _entry(thing):
    if thing.is_function:
        return [_code(_signature(thing, thing.name)), _words(thing)]
    if not thing.is_class:
        is_constant = thing.name.isupper()
        return [None if is_constant else _code(f"{thing.name} = {thing.value}"), _words(thing)]
    members = {name: one for kind in [*reversed(thing.mro()), thing] for name, one in kind.members.items()}
    public = [one for name, one in members.items() if not name.startswith("_")]
    blocks = [_words(thing)]
    if creation := members.get("__init__"):
        blocks += [_code(_signature(creation, thing.name)), _words(creation)]
    elif fields := [one for one in public if one.is_attribute and one.annotation and "property" not in one.labels]:
        blocks.append("\n".join(["| Field | Type | Default | Meaning |", "|---|---|---|---|", *map(_field, fields)]))
    for member in public:
        if member.is_function:
            blocks += [_code(_signature(member, f"{thing.name}.{member.name}")), _words(member)]
        elif "property" in member.labels:
            blocks += [_code(f"{thing.name}.{member.name}: {member.annotation}"), _words(member)]
    return blocks


def _signature(function, name):
    parameters, is_starred = [], False
    for one in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(one.kind.value, "")
        if one.kind.value == "keyword-only" and not is_starred:
            parameters.append("*")
        is_starred |= one.kind.value in ("keyword-only", "variadic positional")
        if one.name != "self":
            default = "" if one.default is None or stars else f" = {one.default}"
            parameters.append(f"{stars}{one.name}: {one.annotation}{default}")
    start = f"{'async ' * ('async' in function.labels)}{name}("
    end = ")" if function.name == "__init__" else f") -> {function.returns}"
    line = start + ", ".join(parameters) + end
    return line if len(line) <= 100 else "\n".join([start, *(f"    {one}," for one in parameters), end])


class _Plain(ast.NodeTransformer):
    """Takes a type out of `Annotated`, and notes what its `Meta` says."""

    def __init__(self):
        self.meta = {}

    def visit_Subscript(self, node):
        if ast.unparse(node.value) != "Annotated":
            return self.generic_visit(node)
        kind, meta = node.slice.elts
        self.meta |= {one.arg: one.value for one in meta.keywords}
        return self.visit(kind)


def _field(field):
    plain = _Plain()
    kind = ast.unparse(plain.visit(ast.parse(str(field.annotation))))
    meta = {name: _value(node, field.module) for name, node in plain.meta.items()}
    bounds = " and ".join(f"{words} {meta[name]}" for name, words in _BOUNDS.items() if name in meta)
    default = "required" if field.value is None else f"`{field.value}`"
    meaning = meta.get("description") or _words(field).replace("\n", " ")
    cells = [f"`{field.name}`", ", ".join(filter(None, [f"`{kind}`", bounds])), default, meaning]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _value(node, module):
    """None for text that is put together when the module runs."""
    if isinstance(node, ast.Name):
        node = ast.parse(str(module[node.id].value), mode="eval").body
    return node.value if isinstance(node, ast.Constant) else None


def _words(thing):
    return thing.docstring.value if thing.docstring else ""


def _code(text):
    return f"```python\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(generated(), encoding="utf-8")
