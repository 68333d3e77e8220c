"""The manual's examples run, and its lists are complete."""

import re
from pathlib import Path

import pytest

from harness.cli import main
from harness.corpus.vocabulary import REASONS, TAGS
from harness.policy import RULES
from harness.report.metrics import metrics
from tests.support import code_blocks, replayed, write

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme_s_router_runs(capsys):
    (example,) = code_blocks("README.md", "python")
    exec(example, {})
    assert capsys.readouterr().out == "send to small\n"


def test_the_example_corpus_passes(tmp_path):
    assert replayed(write(tmp_path, code_blocks("docs/corpus.md", "yaml")[0])).passed


def test_the_rules_are_listed_in_their_order():
    section = (ROOT / "docs/policy.md").read_text().split("## Rules")[1].split("| Case |")[0]
    assert tuple(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == RULES


@pytest.mark.parametrize(
    ("names", "pages"),
    [(TAGS, ["corpus"]), (REASONS, ["policy"]), (list(metrics([])), ["report"])],
    ids=["tags", "reasons", "metrics"],
)
def test_every_name_is_documented(names, pages):
    text = "".join((ROOT / f"docs/{page}.md").read_text() for page in pages)
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_command_and_option_is_documented():
    text = (ROOT / "docs/commands.md").read_text()
    options = [option for command in main.commands.values() for p in command.params for option in p.opts]
    assert [name for name in [*main.commands, *(o for o in options if o[0] == "-")] if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
