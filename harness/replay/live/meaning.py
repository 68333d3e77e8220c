"""Compares what one side meant with what the other got, whatever API each speaks.

Ids may change, a result may be wrapped, a text may be added to, and messages may be merged or split.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.providers.apis import APIS, reply_parts
from harness.providers.emulator import Entry
from harness.providers.limits import images_in
from harness.providers.parts import Api, Json, Part, Tool, name_of, of_kind, with_own_calls
from harness.replay.live.fields import squeezed
from harness.replay.live.prompts import PIXEL, Prompt
from harness.replay.live.schemas import schema_changes
from harness.support.text import quoted

_STOPS_FOR_CALLS = ("tool_calls", "tool_use")
_STOPS_AT_THE_END = ("stop", "end_turn", "completed")


class Difference(NamedTuple):
    what: str
    cause: str


def translatable(prompt: Prompt, sent: Sequence[Part]) -> tuple[Prompt, list[Part]]:
    """Leaves out the tools that only Responses has, and their calls. A translator may give them any form."""
    own = {tool.name for tool in prompt.tools if tool.takes_text or tool.namespace}
    tools = tuple(tool for tool in prompt.tools if tool.name not in own)
    # The call of a built-in tool has no name.
    parts = [part for part in sent if part.kind != "call" or name_of(part) not in {*own, ""}]
    return prompt._replace(tools=tools), parts


def of_the_prompt(api: Api, prompt: Prompt, served: Entry) -> Iterator[Difference]:
    if _lacks_instructions(api, prompt.system, served):
        yield Difference(f"lacks the system prompt {quoted(prompt.system)}", "drops-instructions system")
    arrived = {tool.name: tool for tool in served.ask.tools}
    # A request that may call nothing loses nothing with its tools.
    is_excused = not arrived and prompt.forbids_calls
    first: dict[str, Difference] = {}
    for tool in () if is_excused else prompt.tools:
        if tool != arrived.get(tool.name):
            for difference in _of_a_tool(api, tool, arrived.get(tool.name), served.api):
                first.setdefault(difference.cause, difference)
    yield from first.values()


def of_the_instructions(api: Api, sent: Sequence[Part], served: Entry) -> Iterator[Difference]:
    """Checks the system and developer messages that stand in the history."""
    for part in sent:
        if _lacks_instructions(api, part.text, served):
            role = "developer" if part.at == "developer" else "system"
            yield Difference(f"lacks the {role} message {quoted(part.text)}", f"drops-instructions {role}")


def of_the_history(sent: Sequence[Part], served: Entry) -> Iterator[Difference]:
    yield from _of_the_texts(of_kind(sent, "user", "text"), of_kind(served.history, "user", "text"))
    calls = iter(of_kind(served.history, "call"))
    # Each search goes on where the last one stopped, so the calls must arrive in order.
    missing = (call for call in of_kind(sent, "call") if not any(_is_same_call(one, call) for one in calls))
    if lost := next(missing, None):
        yield Difference(f"lacks the call {quoted(lost.text)}", "drops-call")
    elif change := _changed_result(sent, served.history):
        yield Difference(change, "changes-result")


def _of_the_texts(sent: list[Part], arrived: list[Part]) -> Iterator[Difference]:
    if [(part.kind, part.text) for part in sent] == [(part.kind, part.text) for part in arrived]:
        return
    for kind, noun, role in (("user", "the user's message", "user"), ("text", "the answer", "assistant")):
        if part := _first_missing(of_kind(sent, kind), of_kind(arrived, kind)):
            yield Difference(f"lacks {noun} {quoted(part.text)}", f"drops-text {role}")
            return
    if part := _first_missing(sent, arrived):
        yield Difference(f"gets {quoted(part.text)} at another place in the history", "reorders-history")
    elif part := _first_respaced(sent, arrived):
        yield Difference(f"gets {quoted(part.text)} with other spaces or line breaks", "drops-text whitespace")


def of_the_images(body: Json, served: Entry) -> Iterator[Difference]:
    """Only this request's images are checked: a server that holds the history has the older ones."""
    sent, arrived = (sum(PIXEL in image for image in images_in(side)) for side in (body, served.body))
    if arrived < sent:
        yield Difference("lacks an image that the user showed", "drops-image")


def of_the_answer(api: Api, got: Json, served: Entry, prompt: Prompt) -> Difference | None:
    """Ids and signatures may be wrapped on the way, and the answer may have fields of the router's own."""
    parts = reply_parts(api, got)
    said, received = (_text_in(side) for side in (served.reply, parts))
    if said and received.count(said.strip()) != 1:
        return Difference(f"the text {quoted(received)}, where {served.backend} said {quoted(said)}", "changes-text")
    made = [part.text for part in _calls_for_the_client(served, prompt)]
    arrived = [_with_arguments(part) for part in of_kind(parts, "call")]
    if made != arrived:
        one, other = next(pair for pair in zip([*arrived, ""], [*made, ""], strict=False) if pair[0] != pair[1])
        return Difference(f"{_a_call(one)}, where {served.backend} made {_a_call(other)}", "changes-calls")
    if invented := of_kind(parts, "result", "server_call", "server_result"):
        what = f"{quoted(invented[0].text)}, a call or result that {served.backend} never made"
        return Difference(what, "invents-call")
    return None


def of_the_stop(api: Api, stop: str, served: Entry, prompt: Prompt) -> Iterator[Difference]:
    has_calls = bool(_calls_for_the_client(served, prompt))
    if stop.lower() not in (_STOPS_FOR_CALLS if has_calls and APIS[api].STOPS_FOR_CALLS else _STOPS_AT_THE_END):
        what = f"the stop reason {quoted(stop)} for an answer {'with' if has_calls else 'without'} calls"
        yield Difference(what, "changes-stop-reason")


def of_the_form(api: Api, got: Json, served: Entry) -> Iterator[Difference]:
    """What is wrong with an answer that has the backend's text and calls."""
    thoughts = [part.text for part in of_kind(served.reply, "reasoning") if part.text]
    if not (thoughts or of_kind(served.reply, "call")):
        return
    parts = reply_parts(api, got)
    if shown := next((thought for thought in thoughts if thought in _text_in(parts)), None):
        yield Difference(f"the thought {quoted(shown)} as a part of the answer's text", "shows-reasoning-as-text")
    if blank := next((call for call in of_kind(parts, "call") if call.text != _with_arguments(call)), None):
        yield Difference(f'the arguments "" for {quoted(name_of(blank))}, and not "{{}}"', "blanks-empty-arguments")


def _calls_for_the_client(served: Entry, prompt: Prompt) -> list[Part]:
    """A router may declare a tool of its own, as one does that asks for JSON in that way."""
    declared = {tool.name for tool in prompt.tools}
    return [call for call in of_kind(served.reply, "call") if name_of(call) in declared]


def _with_arguments(call: Part) -> str:
    return f"{call.text}{{}}" if call.text == f"{name_of(call)} " else call.text


def _is_same_call(arrived: Part, sent: Part) -> bool:
    return arrived.text == sent.text or _with_arguments(arrived) == sent.text


def _text_in(parts: Sequence[Part]) -> str:
    return "".join(part.text for part in of_kind(parts, "text"))


def _a_call(text: str) -> str:
    return f"the call {quoted(text)}" if text else "no such call"


def _lacks_instructions(api: Api, text: str, served: Entry) -> bool:
    """A router that translates may put instructions into a user's message."""
    places = of_kind(served.history, "system") if api == served.api else of_kind(served.history, "system", "user")
    return _first_missing([Part("system", text)], places) is not None


def _first_missing(sent: Sequence[Part], arrived: Sequence[Part]) -> Part | None:
    """The texts must arrive in the order in which they were sent."""
    whole = squeezed("".join(part.text for part in arrived))
    place = 0
    for part in sent:
        words = squeezed(part.text)
        found = whole.find(words, place)
        if found < 0:
            return part
        place = found + len(words)
    return None


def _first_respaced(sent: Sequence[Part], arrived: Sequence[Part]) -> Part | None:
    """Space may change only where a text was joined to another, or split."""
    texts = dict.fromkeys(part.text.strip() for part in arrived)
    for part in sent:
        rest = part.text.strip()
        if rest in texts or any(rest in text for text in texts):
            continue
        for piece in arrived:
            rest = rest.removeprefix(piece.text.strip()).lstrip()
        if rest:
            return part
    return None


def _changed_result(sent: Sequence[Part], arrived: Sequence[Part]) -> str:
    by_call: defaultdict[str, list[str]] = defaultdict(list)
    for call, result in with_own_calls(arrived):
        if call:
            by_call[_with_arguments(call)].append(result.text)
    for call, result in with_own_calls(sent):
        if call is None:
            continue
        if not by_call[call.text]:
            return f"lacks the result {quoted(result.text)}"
        if not _holds(got := by_call[call.text].pop(0), result.text):
            sizes = f" ({len(got):,} characters, of {len(result.text):,})" if len(result.text) > 80 else ""
            return f"gets {quoted(got)}{sizes} as the result of {quoted(call.text)}, and not {quoted(result.text)}"
    return ""


def _holds(got: str, result: str) -> bool:
    """A result may be wrapped in JSON, which escapes it. One that is JSON itself may be written anew."""
    if result.strip() in got or (result.lstrip().startswith(("{", "[")) and squeezed(result) in squeezed(got)):
        return True
    return any(json.dumps(result, ensure_ascii=escapes)[1:-1] in got for escapes in (False, True))


def _of_a_tool(api: Api, tool: Tool, arrived: Tool | None, backend_api: Api) -> Iterator[Difference]:
    if arrived is None:
        yield Difference(f"lacks the tool {quoted(tool.name)}", "drops-tool")
        return
    if tool.description not in arrived.description:
        yield Difference(f"lacks the description of the tool {quoted(tool.name)}", "drops-tool description")
    if tool.strict and not arrived.strict and "gemini" not in (api, backend_api):
        yield Difference(f"lacks strict: true of the tool {quoted(tool.name)}", "drops-tool strict")
    # A tool without arguments needs no schema.
    if arrived.schema or tool.schema.get("properties") != {}:
        for keyword, what in schema_changes(tool.schema, arrived.schema, tool.name, (api, backend_api)):
            yield Difference(what, f"changes-schema {keyword}")
