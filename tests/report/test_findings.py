"""Live failures are read by cause."""

import html
import re
import shlex
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from harness.corpus.load import load_corpus
from harness.replay.twice import run_twice
from harness.report import html as page
from harness.report import markdown
from harness.report.causes import CAUSES
from harness.report.evidence import evidence_entries
from harness.report.findings import findings_of
from harness.report.known_failures import read_known_failures
from harness.report.phrases import CorpusLocation
from harness.report.terminal import finding_lines
from harness.targets.schemes import TargetName
from tests.report.careless import CORPUS, TARGET
from tests.report.hostile import TEXTS
from tests.support import cli, run, write

HERE = CorpusLocation(Path("corpus.yaml"), is_folder=False)
TOP_K = "top-k@anthropic-messages/ask"


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    files = [f"--{name}={folder / name}" for name in ("markdown", "html", "junit")]
    corpus = write(folder, CORPUS)
    result = cli("run", corpus, "--target", TARGET, f"--report={folder / 'json'}", *files, env={"GITHUB_ACTIONS": "1"})
    texts = {name: html.unescape((folder / name).read_text()) for name in ("markdown", "html", "junit", "json")}
    return {"terminal": result.stderr, "annotations": result.stdout, "corpus": corpus, **texts}


@pytest.fixture(scope="module")
def played(outputs):
    return run_twice(load_corpus(outputs["corpus"]), TargetName.parse(TARGET), timeout=60)


def rendered(report, stories):
    findings = findings_of(report.rows, stories, HERE)
    return "\n".join(finding_lines(findings, HERE)), markdown.render(report, findings), page.render(report, findings)


def with_top_k(played, **changes):
    """The stories, with that of the lost setting changed."""
    return {TOP_K: [replace(played.stories[TOP_K][0], **changes)]}


@pytest.mark.parametrize("output", ["terminal", "markdown", "html"])
def test_four_failed_steps_with_two_causes_are_two_findings(outputs, output):
    breaks, loses = outputs[output].split("Breaks a conversation")[1].split("Loses something")
    assert (breaks.count("To fix it"), loses.count("To fix it")) == (1, 1)
    assert "3 scenarios: long-loop@anthropic-messages, loop@openai-chat, loop@gemini" in breaks
    assert "from gemini to gemini" in breaks
    assert "cause: moves-tool-loop" in breaks
    assert re.search(r"explain --target \S+ \S+ loop@openai-chat/result", breaks), "the shortest shows it"
    assert "top_k, top_p" in loses
    assert re.search("What is wrong: .*top_k", loses)
    assert re.search("Also in .*long-loop@anthropic-messages: .*top_p", loses)


def test_the_terminal_gives_a_position_and_a_command_that_shows_every_cause(outputs):
    assert re.search(rf"(?m)^{outputs['corpus']}:18:\d+: loop@openai-chat/result: a tool loop", outputs["terminal"])
    command = shlex.split(re.search("To see it: (.*)", outputs["terminal"])[1])
    told = cli(*command[1:-1], "long-loop/result").stdout
    assert re.findall(r"(?m)^  cause +(.*?):", told) == ["moves-tool-loop", "drops-field top_p"]
    assert "is broken" not in told


def test_only_the_json_names_an_invariant(outputs):
    assert [name for name, text in outputs.items() if "is broken" in str(text)] == ["json"]
    assert "::error" in outputs["annotations"]


@pytest.mark.parametrize("output", ["markdown", "html"])
def test_a_file_has_both_sides_folded_and_no_absolute_path(outputs, output):
    folded = re.findall("<details><summary>Both sides.*?</details>", outputs[output], re.DOTALL)[1]
    sent, arrived = folded.split("(anthropic-messages) gets")
    assert "top_k: 5" in sent
    assert "top_k" not in arrived
    assert "(as above)" not in arrived.partition(" sends ")[0]
    assert f" {outputs['corpus']}" not in outputs[output]
    assert "tool-result" not in outputs[output]


def test_what_the_router_left_alone_is_shown_once(played):
    (traffic,) = played.stories[TOP_K][0].traffic
    relayed = replace(traffic, backends=(traffic.client,))
    for text in rendered(played.report, with_top_k(played, traffic=(relayed,)))[1:]:
        assert (text.count("max_tokens: "), text.count("(as above)")) == (1, 2)


def test_each_remedy_of_a_cause_has_its_own_example(played):
    stories = dict(played.stories)
    stories["loop@gemini/result"] = [replace(stories["loop@gemini/result"][0], remedy="do it otherwise.")]
    for text in rendered(played.report, stories):
        assert (text.count("do it otherwise."), text.count("Pin by session"), text.count("cause: moves-")) == (1, 1, 1)


def test_a_story_that_ends_in_an_error_says_which_header_is_missing(played):
    story = played.stories[TOP_K][0]
    (traffic,) = story.traffic
    limited = replace(traffic.backends[0], status=429, response_headers={"retry-after": "1"})
    request = replace(story.requests[0], error="HTTP 429: slow down")
    changes = {"requests": (request,), "traffic": (replace(traffic, backends=(limited,)),), "failures": ("no wait",)}
    for text in rendered(played.report, with_top_k(played, **changes)):
        assert "the backend sends retry-after: 1. The client gets no such header." in text
        assert "What is wrong: no wait" in text


@pytest.mark.parametrize(
    ("status", "words"), [(200, "HTTP 200, and then the connection breaks"), (0, "nothing: the connection breaks")]
)
def test_a_broken_connection_is_shown_as_one(played, status, words):
    (traffic,) = played.stories[TOP_K][0].traffic
    broken = replace(traffic, client=replace(traffic.client, status=status, response=[], breaks=True))
    for text in rendered(played.report, with_top_k(played, traffic=(broken,)))[1:]:
        assert f"the client gets {words}" in text


def test_every_cause_at_once_with_huge_bodies_fits_a_job_summary(played):
    story = played.stories[TOP_K][0]
    huge = replace(story.traffic[0].client, request={"messages": ["🙂" * 1000] * 199 + ["last"]}, response=["x"] * 200)
    traffic = (replace(story.traffic[0], client=huge, backends=(huge,) * 50),) * 2
    report = replace(played.report, rows=(replace(played.report.rows[0], causes=tuple(CAUSES)),))
    stories = {TOP_K: [replace(story, causes=(name,), traffic=traffic) for name in CAUSES]}
    _, summary, whole = rendered(report, stories)
    assert len(summary.encode()) < 2**20
    assert summary.count("To accept it") == len(CAUSES)
    assert "Does less than it could" in summary
    assert max(map(len, re.findall("<pre>.*?</pre>", whole, re.DOTALL))) < 4000
    assert "lines left out)\n" in whole


@pytest.mark.parametrize(("text", "shown"), TEXTS.items(), ids=ascii)
def test_text_in_a_finding_stays_text(played, tmp_path, text, shown):
    def finding(words):
        story = played.stories[TOP_K][0]
        client = replace(story.traffic[0].client, request={words: [words]}, request_headers={words: words})
        traffic = (replace(story.traffic[0], step=words, client=client),)
        causes = (f"drops-field {words}",)
        report = replace(played.report, rows=(replace(played.report.rows[0], causes=causes),))
        return rendered(report, with_top_k(played, causes=causes, failures=(words,), traffic=traffic))

    def outside_code(summary):
        tokens = [token for block in MarkdownIt().parse(summary) for token in block.children or [block]]
        return [token.type if token.type in ("code_inline", "fence") else token.content for token in tokens]

    hostile, plain = finding(text), finding("plain")
    assert f"What is wrong: {shown}\n" in hostile[0]
    assert outside_code(hostile[1]) == outside_code(plain[1])
    assert re.findall("<.*?>", hostile[2]) == re.findall("<.*?>", plain[2])
    line = hostile[0].rpartition("as a known failure: ")[2]
    listing = read_known_failures(write(tmp_path, line, "known"), load_corpus(write(tmp_path, CORPUS)))
    assert listing.causes == (f"drops-field {text}",)


def test_the_evidence_has_a_step_s_traffic_once(played):
    story = played.stories[TOP_K][0]
    entries = evidence_entries({"a/b": [story, replace(story, causes=("drops-tool",))], "c/d": [story]})
    assert [(entry.row, bool(entry.traffic)) for entry in entries] == [("a/b", True), ("a/b", False), ("c/d", True)]


def test_a_scenario_that_shows_nothing_is_not_exercised_on_any_target(tmp_path):
    idle = "  - {id: idle, apis: [openai-chat], steps: [{id: a, settings: {tool_choice: none}, reply: {calls: 1}}]}\n"
    corpus = write(tmp_path, CORPUS + idle)
    result, _ = run(corpus, tmp_path)
    assert "1 scenario not exercised" in result.stdout
    assert "Not exercised, since no backend made a call" in result.stdout
    assert "is not exercised, since no backend made a call" in cli("explain", corpus, "idle").stdout
