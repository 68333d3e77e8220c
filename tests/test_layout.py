"""What import-linter cannot see."""

import ast
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_private_module_is_used_only_by_its_own_package():
    strays = [
        f"{path.relative_to(ROOT)} imports {node.module}"
        for path in sorted((ROOT / "harness").rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and "._" in node.module
        if not path.is_relative_to(ROOT.joinpath(*node.module.partition("._")[0].split(".")))
    ]
    assert strays == []
