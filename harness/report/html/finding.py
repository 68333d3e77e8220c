"""A finding as a card: what is wrong and where, the exchanges that show it, and what to do about it."""

from collections.abc import Iterator, Mapping

from harness.report.exchange import messages
from harness.report.findings import Example, Finding
from harness.report.html.story import story
from harness.report.phrases import capitalized
from harness.report.rows import Row
from harness.support.text import counted, escaped

Anchors = Mapping[tuple[str, str], str]


def card(finding: Finding, anchors: Anchors) -> Iterator[str]:
    yield f'<article class="card finding"><h3>{escaped(capitalized(finding.title))}</h3>'
    yield f'<p class="quiet">Through {escaped(finding.route)}</p>'
    if len(finding.rows) == 1:
        yield f"<p>It fails {escaped(finding.extent)}</p>"
    else:
        yield f"<details><summary>It fails {escaped(finding.extent)}</summary><ul>"
        yield from (f"<li>{link(row, anchors)}</li>" for row in finding.rows)
        yield "</ul></details>"
    for example in finding.examples:
        yield from _example(example, anchors)
    yield from (f"<p>Also in {escaped(line)}</p>" for line in finding.elsewhere)
    if not finding.is_known:
        yield f"<p><b>To accept it as a known failure:</b> <code>{escaped(finding.accepting_line)}</code></p>"
    yield "</article>"


def link(row: Row, anchors: Anchors) -> str:
    name = f'<a href="#{anchors[row.scenario, row.step]}">{escaped(row.name)}</a>'
    return f'{name} <code class="quiet">{escaped(str(row.location))}</code>'


def _example(example: Example, anchors: Anchors) -> Iterator[str]:
    yield f'<p class="example">{link(example.row, anchors)}</p>'
    yield from story(example.story)
    yield from (f"<p>{escaped(line)}</p>" for line in example.notes())
    if traffic := example.story.traffic:
        yield f"<details><summary>Both sides of {counted(len(traffic), 'request')}</summary>"
        for caption, lines in messages(example.story):
            yield f'<p class="caption">{escaped(caption)}</p>'
            if lines:
                yield "<pre>" + "\n".join(map(escaped, lines)) + "</pre>"
        yield "</details>"
    if example.story.remedy:
        yield f"<p><b>To fix it:</b> {escaped(example.story.remedy)}</p>"
    yield f"<p><b>To see it:</b> <code>{escaped(example.command)}</code></p>"
