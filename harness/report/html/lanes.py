"""The marks on a timeline. Time runs down the page, and each model has a lane. The stylesheet gives the shapes."""

from collections.abc import Iterator, Mapping, Sequence

from harness.report.rows import RoutedRow, Row

_MEANINGS = {
    "proposed": "proposed",
    "served": "served",
    "owner": "owner",
    "lock": "locked",
    "rejected": "rejected",
    "event": "not a turn",
}
LEGEND = (
    '<ul class="legend">'
    + "".join(f'<li><span class="lanes"><i class="{mark}"></i></span>{text}</li>' for mark, text in _MEANINGS.items())
    + '<li class="quiet">Time runs down. Open a step for its details.</li></ul>'
)


def lanes_of(rows: Sequence[Row]) -> dict[str, int]:
    """Each model's lane, in order of appearance."""
    turns = (row for row in rows if isinstance(row, RoutedRow))
    models = (model for turn in turns for model in (turn.previous_model, turn.proposed_model, turn.final_model))
    return {model: lane for lane, model in enumerate(dict.fromkeys(filter(None, models)))}


def lane_rules(count: int) -> str:
    """Positions are classes, because the page's security policy forbids style attributes."""
    return "".join(f".at{n}{{--at:{n}}}.span{n}{{--span:{n}}}\n" for n in range(count + 1))


def marks(row: Row, following: Row | None, lanes: Mapping[str, int]) -> str:
    if not lanes:
        return ""
    shapes = _turn_shapes(row, following, lanes) if isinstance(row, RoutedRow) and row.proposed_model else ["event"]
    return "".join(f'<i class="{shape}"></i>' for shape in shapes)


def _turn_shapes(turn: RoutedRow, following: Row | None, lanes: Mapping[str, int]) -> Iterator[str]:
    served = turn.final_model if getattr(turn, "dispatch", "ok") == "ok" else ""
    before = turn.previous_model
    after = served or turn.previous_model
    if before:
        yield f"owner arriving at{lanes[before]}"
    # The next step may be another conversation's, with another owner: the line goes on only where it is the same.
    if after and isinstance(following, RoutedRow) and following.previous_model == after:
        yield f"owner leaving at{lanes[after]}"
    if served and before not in ("", served):
        left, right = sorted((lanes[before], lanes[after]))
        yield f"switch at{left} span{right - left}"
    yield f"proposed at{lanes[turn.proposed_model]}"
    if served:
        yield f"served at{lanes[turn.final_model]}"
    if getattr(turn, "hard_locked", False) and (locked := before or after):
        yield f"lock at{lanes[locked]}"
    if not turn.final_model:
        yield f"rejected at{lanes[turn.proposed_model]}"
