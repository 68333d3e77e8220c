"""The page: the verdict, the findings and other failures, the rates, the missing coverage, then the scenarios."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files

from harness.report.findings import Finding, by_heading, other_failures
from harness.report.html import story
from harness.report.html.finding import Anchors, card, link
from harness.report.html.lanes import LEGEND, lane_rules, lanes_of
from harness.report.html.timeline import timeline
from harness.report.model import RunReport
from harness.report.phrases import alarms, failure_words, gaps, rate_text, remarks, unmeasured, verdict
from harness.report.rows import Row
from harness.support.text import counted, escaped

_FAILURES_IN_VIEW = 10
_MAX_STEPS_UNFOLDED = 500


def render(report: RunReport, findings: Sequence[Finding] = ()) -> str:
    scenarios = report.by_scenario()
    failed = [row for row in report.rows if row.failures]
    # The anchors are numbered, because an author's ids need not be valid or distinct in a URL.
    anchors = {(row.scenario, row.step): f"failure-{number}" for number, row in enumerate(failed, 1)}
    backends = (example.story.backends for finding in findings for example in finding.examples)
    lanes = (*map(lanes_of, scenarios.values()), *backends)
    most_lanes = max(map(len, lanes), default=0)
    lines = [
        "<!doctype html>",
        '<html lang="en">',
        *_head(report, most_lanes),
        "<body>",
        *_verdict(report),
        "<main>",
        *_findings(findings, anchors),
        *_failures(other_failures(report, findings), anchors),
        '<div class="columns">',
        *_rates(report),
        *_gaps(report),
        "</div>",
        *_scenarios(scenarios, anchors, unfolded=len(report.rows) <= _MAX_STEPS_UNFOLDED),
        "</main>",
        f"<footer><p>{escaped(report.evidence)}</p>",
        f"<p>Corpus: {counted(len(report.corpus_files), 'file')}, SHA-256 <code>{report.corpus_sha256}</code></p>",
        "</footer></body></html>",
    ]
    return "\n".join(lines) + "\n"


def _head(report: RunReport, most_lanes: int) -> Iterator[str]:
    style = files("harness.report.html").joinpath("style.css").read_text("utf-8") + lane_rules(most_lanes)
    digest = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    yield '<head><meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{verdict(report)}</title>"
    yield f"<style>{style}</style></head>"


def _verdict(report: RunReport) -> Iterator[str]:
    word, _, rest = verdict(report).partition(": ")
    yield f'<header><p class="quiet">routing-harness</p><h1><b class="badge {word.lower()}">{word}</b> {rest}</h1>'
    yield from (f'<p class="alarm">{escaped(text)}</p>' for _, text in alarms(report))
    if report.only:
        yield f"<p>Narrowed by <code>--only</code> to <code>{escaped(', '.join(report.only))}</code></p>"
    yield "</header>"


def _findings(findings: Sequence[Finding], anchors: Anchors) -> Iterator[str]:
    if not findings:
        return
    yield '<section id="findings">'
    for index, (heading, group) in enumerate(by_heading(findings)):
        yield f"<h2>{heading}</h2>" + ("" if index else story.LEGEND)
        for finding in group:
            yield from card(finding, anchors)
    yield "</section>"


def _failures(failed: Sequence[Row], anchors: Anchors) -> Iterator[str]:
    if not failed:
        return
    entries = [_failure(row, anchors) for row in failed]
    yield '<section id="failures"><h2>Failures</h2>'
    yield from entries[:_FAILURES_IN_VIEW]
    if rest := entries[_FAILURES_IN_VIEW:]:
        yield f"<details><summary>{counted(len(rest), 'more failed step')}</summary>"
        yield from rest
        yield "</details>"
    yield "</section>"


def _failure(row: Row, anchors: Anchors) -> str:
    failures = failure_words(row)
    lines = "".join(
        f'<p class="{"alarm" if line in failures else "quiet"}">{escaped(line)}</p>' for line in remarks(row)
    )
    return f'<article class="card"><h3>{link(row, anchors)}</h3>{lines}</article>'


def _rates(report: RunReport) -> Iterator[str]:
    yield '<section id="rates"><h2>Rates</h2><div class="card"><table>'
    for name, rate in report.metrics.items():
        if rate.total:
            yield f'<tr><th scope="row">{escaped(name).replace("_", "_<wbr>")}</th><td>{rate_text(rate)}</td></tr>'
    yield "</table></div>"
    if names := unmeasured(report):
        yield f'<p class="quiet">Not measured: {escaped(", ".join(names)).replace("_", "_<wbr>")}.</p>'
    yield "</section>"


def _gaps(report: RunReport) -> Iterator[str]:
    yield '<section id="missing-coverage"><h2>Missing coverage</h2><ul class="card">'
    yield from (f"<li>{escaped(gap.strip())}</li>" for gap in gaps(report))
    yield "</ul></section>"


def _scenarios(scenarios: Mapping[str, Sequence[Row]], anchors: Anchors, *, unfolded: bool) -> Iterator[str]:
    # A gateway's rows name no backend, so they have no marks, and little to show where they pass.
    has_lanes = any(map(lanes_of, scenarios.values()))
    yield '<section id="scenarios"><h2>Scenarios</h2>' + (LEGEND if has_lanes else "")
    failures = {name: sum(1 for row in rows if row.failures) for name, rows in scenarios.items()}
    for name in sorted(scenarios, key=lambda name: not failures[name]):
        rows = scenarios[name]
        count = failures[name]
        badge = f'<b class="badge fail">{count} failed</b>' if count else '<b class="badge pass">passed</b>'
        is_open = count > 0 or (unfolded and has_lanes)
        yield f'<details class="scenario card"{" open" if is_open else ""}>'
        yield f'<summary><h3>{escaped(name)}</h3><span class="quiet">{counted(len(rows), "step")}</span>'
        yield f"{badge}</summary>"
        yield from timeline(rows, anchors)
        yield "</details>"
    yield "</section>"
