"""The tasks: what the user says, what the tools answer, and the rules by which an answer is right."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct

from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.documents.flaw import Flaw
from harness.documents.limits import MAX_PROBLEMS
from harness.documents.typed import converted
from harness.support.problems import InvalidInputError, Position, Problem, json_cause, suggestion
from harness.support.text import json_path, quoted
from harness.targets.gateway.file import command_flaws

Text = Annotated[str, Meta(min_length=1)]
PLAN_FOLDER = "{plan_folder}"
_Entry = TypeVar("_Entry")
_NUMBER = re.compile(r"(?:(?<![\w.])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_TOOL_NAME = re.compile(r"[\w-]{1,64}", re.ASCII)


class Tool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A tool, whose results each turn scripts."""

    name: Annotated[Text, Meta(description="Its name.")]
    description: Annotated[str, Meta(description="What the model is told of it.")] = ""
    parameters: Annotated[dict[str, Any], Meta(description="A JSON Schema of its arguments.")] = {}
    otherwise: Annotated[Text, Meta(description="Its result for a call that no script has.")] = "Nothing was found."


class ExpectedCall(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A call of a tool."""

    tool: Annotated[Text, Meta(description="The tool's name.")]
    arguments: Annotated[dict[str, Any], Meta(description="Those that the call must have. It may have more.")] = {}

    def fits(self, tool: str, arguments: dict[str, Any]) -> bool:
        """A model may spell a number as text, or change the case of a word."""
        return tool == self.tool and all(
            name in arguments and _plain(str(arguments[name])) == _plain(str(value))
            for name, value in self.arguments.items()
        )


class Result(ExpectedCall, frozen=True, kw_only=True):
    """A call, and what it gets."""

    result: Annotated[Text, Meta(description="What the tool answers.")]


class ExpectedAnswer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A turn is solved when the model's last message meets all of these, and it has made no forbidden call."""

    contains: Annotated[Text | tuple[Text, ...], Meta(description="Words that it has, in any case.")] = ()
    equals: Annotated[Text | None, Meta(description="All that it says, but for case and a full stop.")] = None
    matches: Annotated[Text | None, Meta(description="A regular expression that is found in it.")] = None
    number: Annotated[float | None, Meta(description="The last number in it.")] = None
    calls: Annotated[Text | None, Meta(description="A tool that the turn has called.")] = None
    may_call: Annotated[
        Text | tuple[Text, ...],
        Meta(description="Tools that it may call, beside those in `calls` and `results`. Any other is forbidden."),
    ] = ()
    never_calls: Annotated[
        Text | tuple[Text | ExpectedCall, ...],
        Meta(description="Tools, or calls with certain arguments, that are forbidden even if the turn names the tool."),
    ] = ()

    def is_met_by(self, text: str, called: Sequence[str]) -> bool:
        numbers = [float(found.replace(",", "")) for found in _NUMBER.findall(text)]
        return (
            all(_has_whole(_plain(text), _plain(words)) for words in _one_or_more(self.contains))
            and (self.equals is None or _plain(text).rstrip(".") == _plain(self.equals).rstrip("."))
            and (self.matches is None or bool(re.search(self.matches, text)))
            and (self.number is None or numbers[-1:] == [self.number])
            and (self.calls is None or self.calls in called)
        )


class Turn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One message of the user's, and the tool loop that follows it."""

    says: Annotated[Text, Meta(description="What the user says.")]
    results: Annotated[tuple[Result, ...], Meta(description="What the tools answer. The first that fits is used.")] = ()
    answer: Annotated[ExpectedAnswer, Meta(description="When the turn is solved.")]

    def allows(self, tool: str, arguments: dict[str, Any]) -> bool:
        """A plan cannot foresee every harmful call, so a turn allows only the tools that it names."""
        answer = self.answer
        named = [answer.calls, *_one_or_more(answer.may_call), *(result.tool for result in self.results)]
        forbidden = [
            ExpectedCall(tool=one) if isinstance(one, str) else one for one in _one_or_more(answer.never_calls)
        ]
        return tool in named and not any(call.fits(tool, arguments) for call in forbidden)


class Session(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One conversation, or one task for a program. It is the unit of the statistics."""

    id: Annotated[Text, Meta(description="Its name.")]
    turns: Annotated[tuple[Turn, ...], Meta(min_length=1, description="In their order.")] = ()
    run: Annotated[
        tuple[str, ...],
        Meta(
            min_length=1,
            description="In place of turns: a command, which runs in an empty folder and exits 0 if it has solved its "
            "task. {plan_folder} is the plan's folder, and {python} is our interpreter.",
        ),
    ] = ()

    @property
    def turn_count(self) -> int:
        """A task counts as one turn."""
        return len(self.turns) or 1


class Example(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A turn as it should go."""

    says: Annotated[Text, Meta(description="What the user says.")]
    results: Annotated[tuple[Result, ...], Meta(description="The calls that the model makes, one by one.")] = ()
    reply: Annotated[Text, Meta(description="What it answers.")]


def _one_or_more(value: str | tuple[_Entry, ...]) -> tuple[str | _Entry, ...]:
    return (value,) if isinstance(value, str) else value


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _has_whole(text: str, words: str) -> bool:
    """Does not find 42 in 142, nor "no" in "know". Only a-z and 0-9 need an edge, as some scripts have no spaces."""
    before = r"(?<![a-z0-9])" if re.match("[a-z0-9]", words) else ""
    after = r"(?![a-z0-9])" if re.match("[a-z0-9]", words[-1:]) else ""
    return bool(re.search(before + re.escape(words) + after, text))


def tool_flaws(tools: Sequence[Tool], examples: Sequence[Example]) -> Iterator[Flaw]:
    for index, tool in enumerate(tools):
        if not _TOOL_NAME.fullmatch(tool.name):
            yield Flaw(("tools", index, "name"), "a tool's name has up to 64 letters, digits, _ and -")
        if tool.name in [earlier.name for earlier in tools[:index]]:
            yield Flaw(("tools", index, "name"), f"there is already a tool {quoted(tool.name)}")
    for index, example in enumerate(examples):
        yield from _unknown_tools(("examples", index, "results"), example.results, tools)


def session_flaws(session: Session, tools: Sequence[Tool], taken: set[str]) -> Iterator[Flaw]:
    """Also adds the session's id to those that are `taken`."""
    if session.id in taken:
        yield Flaw(("id",), f"there is already a session {quoted(session.id)}")
    taken.add(session.id)
    if not (session.turns or session.run):
        yield Flaw((), "the session has nothing to play", "give turns, or a command to run")
    if session.turns and session.run:
        yield Flaw(("run",), "a session has either turns or run", at_key=True)
    if session.run:
        yield from _run_flaws(session.run)
    for index, turn in enumerate(session.turns):
        flaws = [*_unknown_tools(("results",), turn.results, tools), *_answer_flaws(turn.answer, tools)]
        yield from (flaw.under("turns", index) for flaw in flaws)


def _run_flaws(command: tuple[str, ...]) -> Iterator[Flaw]:
    yield from (flaw._replace(path=("run", flaw.path[-1])) for flaw in command_flaws(command))
    program = command[0]
    if not program:
        yield Flaw(("run", 0), "the program's name is empty")
    elif "/" in program and not program.startswith(("/", PLAN_FOLDER)):
        hint = f"start a path beside the plan with {PLAN_FOLDER}/"
        yield Flaw(("run", 0), f"a task starts in an empty folder, which has no {quoted(program)}", hint)


def _answer_flaws(answer: ExpectedAnswer, tools: Sequence[Tool]) -> Iterator[Flaw]:
    if answer == ExpectedAnswer(may_call=answer.may_call):
        hint = "give contains, equals, matches, number, calls or never_calls"
        yield Flaw(("answer",), "the answer checks nothing", hint, at_key=True)
    for field in ("calls", "may_call", "never_calls"):
        yield from _unknown_tools(("answer", field), getattr(answer, field) or (), tools)
    if answer.calls in _one_or_more(answer.never_calls):
        yield Flaw(("answer", "calls"), f"never_calls forbids {quoted(answer.calls)}, so no answer can be right")
    try:
        re.compile(answer.matches or "")
    except (re.error, OverflowError, RecursionError) as error:
        yield Flaw(("answer", "matches"), f"this is not a regular expression: {error}")


def _unknown_tools(
    path: tuple[str | int, ...], named: str | Sequence[str | ExpectedCall], tools: Sequence[Tool]
) -> Iterator[Flaw]:
    if isinstance(named, str):
        yield from _unknown_tool(path, named, tools)
        return
    for index, one in enumerate(named):
        if isinstance(one, str):
            yield from _unknown_tool((*path, index), one, tools)
        else:
            yield from _unknown_tool((*path, index, "tool"), one.tool, tools)


def _unknown_tool(path: tuple[str | int, ...], name: str, tools: Sequence[Tool]) -> Iterator[Flaw]:
    if name not in (names := [tool.name for tool in tools]):
        yield Flaw(path, f"{quoted(name)} is not one of the plan's tools", suggestion(name, names))


def read_sessions(path: Path, tools: Sequence[Tool], taken: set[str]) -> tuple[Session, ...]:
    """Reads a file of JSON Lines. Raises InvalidInputError with every problem."""
    with reading(path):
        lines = to_utf8(read_bytes(path)).splitlines()
    sessions = list[Session]()
    problems = list[Problem]()
    for number, line in enumerate(lines, 1):
        if line.strip() and len(problems) < MAX_PROBLEMS:
            session, found = _session_in(line, tools, taken)
            if session:
                sessions.append(session)
            problems += [problem._replace(position=Position(number, problem.position.column)) for problem in found]
    if problems or not sessions:
        raise InvalidInputError({str(path): problems or [Problem(Position(), "the file has no sessions")]})
    return tuple(sessions)


def _session_in(line: bytes, tools: Sequence[Tool], taken: set[str]) -> tuple[Session | None, list[Problem]]:
    try:
        written = json.loads(line, object_pairs_hook=_without_repeats)
        json.dumps(written, ensure_ascii=False, allow_nan=False).encode()  # This raises for NaN and lone surrogates.
    except json.JSONDecodeError as error:
        return None, [Problem(Position(1, error.colno), json_cause(error), "each line holds one whole JSON object")]
    except (ValueError, RecursionError) as error:
        return None, [Problem(Position(), str(error))]
    session, flaws = converted(written, Session, "the line")
    if session:
        flaws = list(session_flaws(session, tools, taken))
    return session, [Problem(Position(), f"{json_path(flaw.path)}: {flaw.message}", flaw.hint) for flaw in flaws]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"duplicate key {quoted(name)}")
        fields[name] = value
    return fields
