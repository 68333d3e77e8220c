"""Compares what one side meant with what the other got, whatever API each speaks.

Ids may change, a result may be wrapped, a text may be added to, and messages may be merged or split.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from harness.providers.apis import APIS, reply_parts
from harness.providers.emulator import Entry
from harness.providers.limits import images_in
from harness.providers.parts import Api, Json, Part, Tool, dig, listed, mapping, of_kind, with_own_calls
from harness.replay.live.prompts import PIXEL, Prompt
from harness.support.text import quoted

_STOPS_FOR_CALLS = ("tool_calls", "tool_use")
_STOPS_AT_THE_END = ("stop", "end_turn", "completed")


class Difference(NamedTuple):
    what: str
    remedy: str


def of_the_prompt(prompt: Prompt, served: Entry) -> Iterator[Difference]:
    # Where an API has no place for a system prompt, the user's first message does.
    if _first_missing([Part("system", prompt.system)], of_kind(served.history, "system", "user")):
        yield Difference(f"lacks the system prompt {quoted(prompt.system)}", "pass the system prompt on.")
    arrived = {tool.name: tool for tool in served.ask.tools}
    for tool in prompt.tools:
        if tool != arrived.get(tool.name) and (change := _changed_tool(tool, arrived.get(tool.name))):
            yield Difference(change, "pass on every tool, with its description and its schema.")
            return


def of_the_history(sent: Sequence[Part], served: Entry) -> Iterator[Difference]:
    for kind, noun in (("user", "the user's message"), ("text", "the answer")):
        if part := _first_missing(of_kind(sent, kind), of_kind(served.history, kind)):
            is_beside_a_call = kind == "text" and _is_beside_a_call(part, sent)
            remedy = (
                "keep an assistant's text when its message also has calls."
                if is_beside_a_call
                else "pass on every text."
            )
            yield Difference(f"lacks {noun} {quoted(part.text)}", remedy)
    calls = iter(of_kind(served.history, "call"))
    if lost := next((call for call in of_kind(sent, "call") if not any(one.text == call.text for one in calls)), None):
        yield Difference(f"lacks the call {quoted(lost.text)}", "pass on every call, with its name and its arguments.")
    elif change := _changed_result(sent, served.history):
        yield Difference(change, "pass on every result whole, and keep it with its own call.")


def of_the_images(body: Json, served: Entry) -> Iterator[Difference]:
    """Only those of this request: a server that holds the history has the older ones."""
    if sum(PIXEL in image for image in images_in(served.body)) < len(images_in(body)):
        yield Difference("lacks an image that the user showed", "pass an image on as an image of the backend's API.")


def of_the_answer(api: Api, got: Json, served: Entry) -> Difference | None:
    """Ids and signatures may be wrapped on the way, and the answer may have fields of the router's own."""
    parts = reply_parts(api, got)
    said, heard = ("".join(part.text for part in of_kind(side, "text")) for side in (served.reply, parts))
    if said and _squeezed(heard).count(_squeezed(said)) != 1:
        what = f"the text {quoted(heard)}, where {served.backend} said {quoted(said)}"
        return Difference(what, "give the client the backend's text once, also when it comes beside a call.")
    made, arrived = ([part.text for part in of_kind(side, "call")] for side in (served.reply, parts))
    if made != arrived:
        one, other = next(pair for pair in zip([*arrived, ""], [*made, ""], strict=False) if pair[0] != pair[1])
        what = f"{_a_call(one)}, where {served.backend} made {_a_call(other)}"
        return Difference(what, "give the client each call whole. In a stream, each needs an index of its own.")
    if invented := of_kind(parts, "result", "server_call", "server_result"):
        what = f"{quoted(invented[0].text)}, a call or result that {served.backend} never made"
        return Difference(what, "add no call or result to an answer: the client sends it back as history.")
    return None


def of_the_stop(api: Api, got: Json, served: Entry) -> Difference | None:
    has_calls, stop = bool(of_kind(served.reply, "call")), APIS[api].stop_of(got)
    if stop.lower() in (_STOPS_FOR_CALLS if has_calls and APIS[api].STOPS_FOR_CALLS else _STOPS_AT_THE_END):
        return None
    what = f"the stop reason {quoted(stop)} for an answer {'with' if has_calls else 'without'} calls"
    return Difference(what, "give the stop reason that the client's API has for such an answer: agents go by it.")


def _a_call(text: str) -> str:
    return f"the call {quoted(text)}" if text else "no such call"


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _first_missing(sent: Sequence[Part], arrived: Sequence[Part]) -> Part | None:
    """They must come in order. Joining or splitting messages may change the space between words."""
    whole, place = _squeezed("".join(part.text for part in arrived)), 0
    for part in sent:
        if (found := whole.find(words := _squeezed(part.text), place)) < 0:
            return part
        place = found + len(words)
    return None


def _is_beside_a_call(text: Part, parts: Sequence[Part]) -> bool:
    spoken = of_kind(parts, "user", "text", "call", "result")
    return any(one is text and following.kind == "call" for one, following in pairwise(spoken))


def _changed_result(sent: Sequence[Part], arrived: Sequence[Part]) -> str:
    by_call = {call.text: result.text for call, result in with_own_calls(arrived) if call}
    for call, result in with_own_calls(sent):
        got = by_call.get(call.text) if call else result.text
        if got is None:
            return f"lacks the result {quoted(result.text)}"
        if call and result.text not in got and _squeezed(result.text) not in _squeezed(got):
            sizes = f" ({len(got):,} characters, of {len(result.text):,})" if len(result.text) > 80 else ""
            return f"gets {quoted(got)}{sizes} as the result of {quoted(call.text)}, and not {quoted(result.text)}"
    return ""


def _changed_tool(tool: Tool, arrived: Tool | None) -> str:
    if arrived is None:
        return f"lacks the tool {quoted(tool.name)}"
    if tool.description not in arrived.description:
        return f"lacks the description of the tool {quoted(tool.name)}"
    place = _changed_schema(tool.schema, arrived.schema, tool.name)
    return place and f"gets another schema for {place}"


def _changed_schema(sent: Json, arrived: Json, place: str) -> str:
    """Gemini writes types in capitals. A strict schema requires every field, and lets the optional ones be null."""
    types = {str(kind).lower() for kind in listed(arrived, "type") or [arrived.get("type")]}
    is_required = all(name in listed(arrived, "required") for name in listed(sent, "required"))
    if sent["type"] not in types or not is_required or listed(sent, "enum") != listed(arrived, "enum"):
        return place
    inner = [("properties", name) for name in mapping(sent, "properties")] + ([("items",)] if "items" in sent else [])
    changes = (_changed_schema(dig(sent, *path), mapping(arrived, *path), f"{place}.{path[-1]}") for path in inner)
    return next(filter(None, changes), "")
