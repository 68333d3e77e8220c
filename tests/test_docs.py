"""The manual's examples run, and its lists are complete."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from harness.cli import main
from harness.corpus.vocabulary import REASONS, TAGS
from harness.policy import RULES, UnservedError
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.events import events_in
from harness.providers.parts import Part
from harness.report.metrics import metrics
from harness.targets.http import start_server
from tests import api_page
from tests.support import agent_request, code_blocks, replayed, write

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_readme_s_router_holds_a_loop_and_releases_it():
    page, api = {}, APIS["anthropic-messages"]
    exec(*code_blocks("README.md", "python"), page)
    providers = Providers({})
    with closing(start_server(lambda _: providers)) as server:
        page["BACKENDS"].update({name: server.url(name) for name in page["BACKENDS"]})
        history = api.render([Part("user", "Run the tests.")])
        stream = page["handle"]({}, agent_request("anthropic-messages", history, stream=True), "small")
        calling = api.assemble(events_in(b"".join(stream.body)))
        history += api.returned(calling) + api.render([Part("result", "ok", calling["content"][-1]["id"])])
        history += api.returned(json.loads(b"".join(page["handle"]({}, api.request(history, "auto"), "large").body)))
        page["handle"]({}, api.request(history + api.render([Part("user", "Fix them.")]), "auto"), "large")
    assert [entry.backend for entry in providers.journal] == ["small", "small", "large"]


def test_the_readme_s_router_passes_a_refusal_on_and_retries_an_outage():
    page, providers = {}, Providers({})
    exec(*code_blocks("README.md", "python"), page)
    with closing(start_server(lambda _: providers)) as server:
        page["BACKENDS"].update({name: server.url(name) for name in page["BACKENDS"]})
        call = {"role": "assistant", "content": [{"type": "tool_use", "id": "toolu_1", "name": "run", "input": {}}]}
        ask = {"role": "user", "content": "Run the tests."}
        with pytest.raises(UnservedError, match="tool_result") as refusal:
            page["handle"]({}, {"max_tokens": 9, "messages": [ask, call, ask]}, "small")
        providers.script = FaultScript(failures={"small": "500"})
        page["handle"]({}, {"max_tokens": 9, "messages": [ask]}, "small")
    assert refusal.value.status == 400
    assert [entry.backend for entry in providers.journal] == ["small", "small", "large"]


def test_the_front_door_can_be_tried_on_the_emulators(capsys):
    page, (door, trial, *_) = {}, code_blocks("docs/router.md", "python")
    assert [door] == code_blocks("README.md", "python")
    exec(door, page)
    providers = Providers({})
    with closing(start_server(lambda _: providers)) as server:
        page["BACKENDS"].update({name: server.url(name) for name in page["BACKENDS"]})
        exec(trial, page)
    assert capsys.readouterr().out.strip() == trial.rpartition("# ")[2].strip()


def test_the_page_on_failures_says_what_its_code_does(capsys):
    exec(example := code_blocks("docs/reference/failures.md", "python")[0], {})
    assert capsys.readouterr().out.strip() == example.rpartition("# ")[2].strip()


def test_the_worked_conversation_prints_what_it_shows(capsys):
    exec(code_blocks("docs/reference/policy.md", "python")[0], {})
    assert capsys.readouterr().out == code_blocks("docs/reference/policy.md", "text")[0]


def test_the_whole_config_sets_everything():
    page, example = {}, code_blocks("docs/reference/policy.md", "python")[1]
    exec(example, page)
    kinds = [page[name] for name in ("Config", "Model", "Prices", "Tuning", "ProgressGate", "Role")]
    assert [name for kind in kinds for name in kind.__struct_fields__ if f"{name}=" not in example] == []


def test_the_api_reference_is_current():
    assert api_page.PAGE.read_text() == api_page.generated(), "run make schemas"


@pytest.mark.parametrize("page", ["corpus", "constraints"])
def test_the_example_corpus_passes(tmp_path, page):
    assert replayed(write(tmp_path, code_blocks(f"docs/reference/{page}.md", "yaml")[0])).passed


def test_the_page_on_constraints_says_what_its_code_does(capsys):
    page, (door, compaction) = {}, code_blocks("docs/reference/constraints.md", "python")
    exec(door + compaction, page)
    assert capsys.readouterr().out.strip() == compaction.rpartition("# ")[2].strip()
    answer = page["handle"]({}, {"messages": []}, lambda attempt: {"choices": [], "decision": attempt.decision})
    assert (answer["decision"].model, answer["decision"].final_role) == ("key-1", "worker")


def test_the_rules_are_listed_in_their_order():
    section = (ROOT / "docs/reference/policy.md").read_text().split("## Rules")[1].split("| Case |")[0]
    assert tuple(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == RULES


@pytest.mark.parametrize(
    ("names", "pages"),
    [(TAGS, ["corpus"]), (REASONS, ["policy"]), (list(metrics([])), ["report"])],
    ids=["tags", "reasons", "metrics"],
)
def test_every_name_is_documented(names, pages):
    text = "".join((ROOT / f"docs/reference/{page}.md").read_text() for page in pages)
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_command_and_option_is_documented():
    text = (ROOT / "docs/reference/commands.md").read_text()
    commands = {name: main.get_command(None, name) for name in main.list_commands(None)}
    options = [option for command in commands.values() for p in command.params for option in p.opts]
    assert [name for name in [*commands, *(o for o in options if o[0] == "-")] if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_examples_of_reading_and_preparing_hold():
    for example in code_blocks("docs/reference/wire-formats.md", "python"):
        assert "assert " in example
        exec(example, {})
