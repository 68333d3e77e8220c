"""The report for people: lines for a terminal, and one HTML page without scripts. Both draw where the money went."""

from collections.abc import Iterator

from harness.cost.report import Breakdown, CostReport
from harness.measure import page
from harness.measure.words import interval_text
from harness.support.text import aligned, counted, escaped, printable

_PARTS = {
    "output": ("Output", "#8a94a6"),
    "new_input": ("New input", "#5b8def"),
    "cached_input": ("Cached input", "#2fa37a"),
    "cold_starts": ("Cold starts", "#9a6fd0"),
    "pauses": ("Pauses", "#e0a030"),
    "moves": ("Moves", "#d9434f"),
    "repeats": ("Repeats", "#8c2f5c"),
}
_BAR_COLUMNS = 40
_BAR_PIXELS = 640
_LIMITS = (
    "No model was called, so this says nothing of quality. The gateway's own timers, such as the expiry of a pin, "
    "ran on the real clock and not on the sessions'."
)


def headline(report: CostReport) -> str:
    if report.cost is None:
        cause = "no request was served" if report.unserved == report.requests else "one backend would cost nothing"
        return f"Cost: not measured, since {cause}"
    return f"Cost: {interval_text('cost', report.cost)} that of one backend, with a 95% interval"


def remarks(report: CostReport) -> Iterator[str]:
    kind = "generated session" if report.generated else "session"
    played = f"{counted(report.requests, 'request')} of {counted(report.sessions, kind)}"
    yield f"Played {played}, in {report.api}{'' if report.sends_ids else ' without ids'}, through {report.evidence}."
    if report.generated:
        yield "These sessions are made up. Give a trace, a capture or the proxy's log to price your own."
    yield from report.warnings
    if report.skipped:
        yield f"Skipped {counted(len(report.skipped), 'damaged part')} of the input."
    if report.unserved:
        yield f"Unserved: {counted(report.unserved, 'request')}, which neither cost includes."
    if report.cached_share is not None:
        at_best = f"{report.baseline_cached_share:.1%} on one backend"
        yield f"Cached: {report.cached_share:.1%} of the input, against {at_best}."
    yield f"Tool loops cut: {report.loops_cut} of {report.loops}, with {counted(report.moves_in_loops, 'move')}."
    yield "Served by " + ", ".join(f"{name}: {count}" for name, count in report.served_by.items()) + "."
    if len(report.served_by) > 1 == sum(map(bool, report.served_by.values())):
        yield "Only one backend was used, so this shows nothing of what spreading the sessions would cost."


def terminal_lines(report: CostReport) -> Iterator[str]:
    yield from map(printable, (headline(report), *remarks(report)))
    if report.cost:
        longest = max(getattr(report.routed, name) for name in _PARTS) or 1
        head, *rows = _table(report)
        bars = ["#" * round(_BAR_COLUMNS * getattr(report.routed, name) / longest) for name in _shown(report)]
        yield ""
        yield from aligned([[*head, ""], *([*row, bar] for row, bar in zip(rows, [*bars, ""], strict=True))])
    yield from ("", _LIMITS)


def render(report: CostReport) -> str:
    lines = [f"<h1>{escaped(headline(report))}</h1>"]
    lines += [f"<p>{escaped(line)}</p>" for line in remarks(report)]
    if report.cost:
        key = " ".join(
            f'<span style="white-space:nowrap"><b style="color:{_PARTS[name][1]}">■</b> {_PARTS[name][0]}</span>'
            for name in _shown(report)
        )
        lines += [
            "<section><h2>Where the money went</h2>",
            *_bar("One backend", report.baseline, report),
            *_bar("As routed", report.routed, report),
            f"<p>{key}</p></section>",
            *page.table("As a share of the cost on one backend", _table(report)),
        ]
    return page.document(headline(report), lines, _LIMITS)


def _shown(report: CostReport) -> list[str]:
    return [name for name in _PARTS if name != "repeats" or report.routed.repeats]


def _table(report: CostReport) -> list[list[str]]:
    titles = {name: _PARTS[name][0] for name in _shown(report)} | {"total": "In all"}
    rows = [["Spent on", "One backend", "As routed"]]
    for name, title in titles.items():
        shares = [getattr(costs, name) / report.baseline.total for costs in (report.baseline, report.routed)]
        rows.append([title, *(f"{share:6.1%}" for share in shares)])
    return rows


def _bar(title: str, costs: Breakdown, report: CostReport) -> list[str]:
    scale = _BAR_PIXELS / max(report.routed.total, report.baseline.total)
    shapes = []
    left = 0.0
    for name in _shown(report):
        label, colour = _PARTS[name]
        width = getattr(costs, name) * scale
        tip = f"<title>{label}: {getattr(costs, name):,.0f} units</title>"
        shapes.append(f'<rect x="{left:.1f}" width="{width:.1f}" height="32" fill="{colour}">{tip}</rect>')
        left += width
    caption = f"{title}: {costs.total:,.0f} units"
    attributes = f'viewBox="0 0 {_BAR_PIXELS} 32" width="100%" role="img" aria-label="{caption}"'
    return [f"<p><small>{caption}</small></p>", f"<svg {attributes}>{''.join(shapes)}</svg>"]
