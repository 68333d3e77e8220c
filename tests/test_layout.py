"""What import-linter cannot see."""

import ast
import re
from pathlib import Path

from harness.providers.apis import APIS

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


def test_the_page_on_development_lists_each_file_that_names_all_the_apis():
    table = (
        (ROOT / "docs/development.md").read_text().split("| For | The files with a table by API |")[1].split("\n\n")[0]
    )
    files = {
        path.relative_to(ROOT / "harness").as_posix(): path.read_text() for path in (ROOT / "harness").rglob("*.py")
    }
    naming_all = {name for name, text in files.items() if all(f'"{api}"' in text for api in APIS)}
    assert set(re.findall(r"`(\S+\.py)`", table)) - {"captures/fields.py"} == naming_all
