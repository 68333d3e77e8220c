"""A failed conversation, drawn across the backends: a lane for each, and a line for each request."""

from collections.abc import Iterator

from harness.report.evidence import Evidence, RequestTold
from harness.support.text import counted, escaped

_MARKS = {"served": "served", "refused": "rejected", "failed": "proposed"}
_MEANINGS = {"served": "answered", "rejected": "refused", "proposed": "was made to fail", "owner": "its last answer"}
LEGEND = (
    '<ul class="legend">'
    + "".join(f'<li><span class="lanes"><i class="{mark}"></i></span>{text}</li>' for mark, text in _MEANINGS.items())
    + "</ul>"
)


def story(evidence: Evidence) -> Iterator[str]:
    lanes = {backend: lane for lane, backend in enumerate(evidence.backends)}
    earlier, requests = evidence.told()
    yield f'<div class="timeline story span{len(lanes)}"><div class="track">'
    yield from (f'<div class="model at{lane}"><span>{escaped(name)}</span></div>' for name, lane in lanes.items())
    if earlier:
        yield '<div class="step"><span class="lanes"></span>'
        yield f'<p class="quiet">{counted(earlier, "earlier request")}</p></div>'
    for request, following in zip(requests, (*requests[1:], None), strict=True):
        marks = "".join(f'<i class="{shape}"></i>' for shape in _shapes(request, following, lanes))
        yield f'<div class="step{"" if following else " failed"}"><span class="lanes" aria-hidden="true">{marks}</span>'
        yield f'<p><span class="id">{escaped(request.step)}</span> {escaped(request.words())}</p></div>'
    yield "</div></div>"


def _shapes(request: RequestTold, following: RequestTold | None, lanes: dict[str, int]) -> Iterator[str]:
    visited = [lanes[name] for name in (request.issuer, *(visit.backend for visit in request.visits)) if name]
    if request.issuer:
        yield f"owner arriving at{visited[0]}"
    if len(set(visited)) > 1:
        yield f"switch at{min(visited)} span{max(visited) - min(visited)}"
    if following and following.thread == request.thread and following.issuer:
        yield f"owner leaving at{lanes[following.issuer]}"
    yield from (f"{_MARKS[visit.result]} at{lanes[visit.backend]}" for visit in request.visits)
