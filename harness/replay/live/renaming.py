"""A router may give a tool a name that the backend takes, as long as it gives the client its own back."""

from msgspec.structs import replace

from harness.providers.emulator import Entry
from harness.providers.parts import Part, name_of
from harness.replay.live.prompts import Prompt


def with_declared_names(entry: Entry, prompt: Prompt) -> Entry:
    """The attempt as it would be under the client's names. A renamed tool is recognised by its description."""
    declared = {tool.name for tool in prompt.tools}
    arrived = {tool.name for tool in entry.ask.tools}
    if arrived <= declared:
        return entry
    missing = {tool.description: tool.name for tool in prompt.tools if tool.description and tool.name not in arrived}
    new = [tool for tool in entry.ask.tools if tool.name not in declared]
    names = {tool.name: missing[tool.description] for tool in new if tool.description in missing}
    if not names:
        return entry

    def restored(part: Part) -> Part:
        if part.kind == "call" and (name := name_of(part)) in names:
            return replace(part, text=names[name] + part.text.removeprefix(name))
        return replace(part, at=names[part.at]) if part.kind == "result" and part.at in names else part

    ask = replace(
        entry.ask,
        tools=[replace(tool, name=names.get(tool.name, tool.name)) for tool in entry.ask.tools],
        may_call=entry.ask.may_call and [names.get(name, name) for name in entry.ask.may_call],
    )
    return replace(entry, ask=ask, history=list(map(restored, entry.history)), reply=list(map(restored, entry.reply)))
