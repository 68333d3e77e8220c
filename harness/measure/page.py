"""One HTML page, without scripts, that draws each interval against its threshold."""

import math
from collections.abc import Iterator

from harness.measure.report import Check, Comparison, Interval, MeasureReport
from harness.measure.words import COMPARED, DIFFERENCES, arm_table, figure_text, headline, interval_text, remarks
from harness.support.text import escaped

_WIDTH = 420
_MARGIN = 30
_STYLE = """
:root { color-scheme: light dark; --ink: #1b2230; --quiet: #5a6475; --rule: #dde1e8; --plain: #2459d1;
  --pass: #17693a; --fail: #b81f2d; --inconclusive: #945a00; }
@media (prefers-color-scheme: dark) { :root { --ink: #e5e9f0; --quiet: #9ba6b8; --rule: #2a3341; --plain: #7ba7ff;
  --pass: #6bd694; --fail: #ff9098; --inconclusive: #f0b955; } }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: var(--ink);
  font: .9375rem/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 1.5rem; } h2 { margin: 2rem 0 .5rem; font-size: 1.0625rem; }
section { overflow-x: auto; } table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .75rem .3rem 0; border-bottom: 1px solid var(--rule); text-align: left; }
small, footer { color: var(--quiet); } svg { display: block; color: var(--plain); }
svg text { fill: var(--quiet); font-size: 11px; text-anchor: middle; }
.pass { color: var(--pass); } .fail { color: var(--fail); } .inconclusive { color: var(--inconclusive); }
.even { stroke: var(--quiet); } .threshold { stroke: var(--fail); stroke-dasharray: 3 2; }
.refused { fill: var(--fail); opacity: .09; } .interval { stroke: currentColor; stroke-width: 3; fill: currentColor; }
"""


def render(report: MeasureReport) -> str:
    lines = [
        f'<h1 class="{report.verdict}">{report.verdict.capitalize()}</h1>',
        *(f"<p>{escaped(line)}</p>" for line in (headline(report), *remarks(report))),
        *table("Each arm", arm_table(report)),
    ]
    for name, comparison in report.comparisons.items():
        lines += [f"<section><h2>{escaped(name)} against {escaped(report.baseline)}</h2><table>"]
        lines += [*_rows(comparison), "</table></section>"]
    legend = "A bar is a paired 95% interval. The grey line is no difference, and the shade lies past a threshold."
    return document(headline(report), lines, legend)


def document(title: str, body: list[str], footer: str) -> str:
    """The body is markup, and the rest is text."""
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>{escaped(title)}</title><style>{_STYLE}</style></head><body>",
        *body,
        f"<footer><p>{escaped(footer)}</p></footer></body></html>",
    ]
    return "\n".join(lines) + "\n"


def table(title: str, cells: list[list[str]]) -> list[str]:
    head, *rows = cells
    opening = f"<section><h2>{escaped(title)}</h2><table>"
    return [opening, _row("th", head), *(_row("td", row) for row in rows), "</table></section>"]


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escaped(cell)}</{tag}>" for cell in cells) + "</tr>"


def _rows(comparison: Comparison) -> Iterator[str]:
    checks = {check.figure: check for check in comparison.checks}
    for name, title in COMPARED.items():
        interval = getattr(comparison, name)
        check = checks.get(name)
        verdict = (
            f'<b class="{check.verdict}">{check.verdict}</b><br><small>{escaped(check.note)}</small>' if check else ""
        )
        drawing = _drawing(name, interval, check) if interval else ""
        yield f"<tr><th>{title}</th><td>{interval_text(name, interval)}</td><td>{drawing}</td><td>{verdict}</td></tr>"


def _drawing(name: str, interval: Interval, check: Check | None) -> str:
    """No difference is in the middle. A ratio's scale is logarithmic, so that half and double look alike."""
    is_difference = name in DIFFERENCES
    even = 0 if is_difference else 1

    def distance(value: float) -> float:
        return value if is_difference else math.log(max(value, 0.01))

    reach = max(abs(distance(value)) for value in (interval.low, interval.high, check.threshold if check else even))

    def x(value: float) -> float:
        return round(_WIDTH / 2 + distance(value) / (reach or 1) * (_WIDTH / 2 - _MARGIN), 1)

    shapes = [f'<path class="even" d="M{x(even)} 0v28"/>']
    if check:
        edge = x(check.threshold)
        shapes += [
            f'<path class="refused" d="M{edge} 0H{0 if is_difference else _WIDTH}v28H{edge}z"/>',
            f'<path class="threshold" d="M{edge} 0v28"/>',
            f'<text x="{edge}" y="40">{figure_text(name, check.threshold)}</text>',
        ]
    shapes += [
        f'<path class="interval" d="M{x(interval.low)} 14H{x(interval.high)}"/>',
        f'<circle class="interval" cx="{x(interval.estimate)}" cy="14" r="3.5"/>',
    ]
    attributes = (
        f'class="{check.verdict if check else "plain"}" role="img" aria-label="{interval_text(name, interval)}"'
    )
    return f'<svg width="{_WIDTH}" height="{42 if check else 28}" {attributes}>{"".join(shapes)}</svg>'
