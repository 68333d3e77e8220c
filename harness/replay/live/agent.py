"""The scripted agent. It keeps what it was sent as it got it, and beside that the truth of who made each part."""

from itertools import count, takewhile
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from msgspec import UNSET

from harness.corpus.model import Scenario
from harness.corpus.steps.live import DeclaredTool, LiveStep
from harness.policy import Identity
from harness.providers import responses
from harness.providers.apis import (
    APIS,
    HAVE_ROLES_FOR_INSTRUCTIONS,
    HISTORY_FIELD,
    asking_for_usage,
    limiting_output,
    parts_of,
    reply_parts,
)
from harness.providers.emulator import Entry
from harness.providers.parts import Api, Json, Part, Tool, merged, name_of, of_kind
from harness.replay.live.prompts import MAIN, PIXEL, SIDE, Prompt
from harness.targets.events import speaker


class Passage(NamedTuple):
    """What one side added to a history."""

    entries: list[Json]
    parts: list[Part]
    """An answer's parts are as the backend made them, whatever a router has done to them since."""
    backend: str = ""
    whole: Json | None = None
    compacted: int = 0
    """How many of the parts before an answer were compacted, so that its stored history may lack them."""
    prompt_tokens: int = 0
    """The size of the request that got this answer."""
    instructions: tuple[str, ...] = ()
    """The system and developer messages among the parts."""
    in_outage: bool = False
    """Whether this answer came while some backends were down and others were up."""


class Story(NamedTuple):
    passages: tuple[Passage, ...] = ()

    @property
    def parts(self) -> list[Part]:
        return [part for passage in self.passages for part in passage.parts]

    @property
    def last_answer(self) -> Passage:
        return next((passage for passage in reversed(self.passages) if passage.backend), Passage([], []))

    @property
    def open_calls(self) -> list[Part]:
        return of_kind(self.last_answer.parts, "call")

    @property
    def open_turn(self) -> list[Passage]:
        """The answers since the last that called nothing."""
        answers = (passage for passage in reversed(self.passages) if passage.backend)
        return list(takewhile(lambda passage: of_kind(passage.parts, "call"), answers))

    @property
    def users_words(self) -> list[str]:
        """What the user has said since the last answer."""
        since = takewhile(lambda passage: not passage.backend, reversed(self.passages))
        return [part.text for passage in since for part in of_kind(passage.parts, "user") if not is_reminder(part.text)]

    def then(self, passage: Passage) -> "Story":
        return Story((*self.passages, passage))


def is_reminder(text: str) -> bool:
    """Whether the client added it, and not the user."""
    return text.startswith("<system-reminder>")


def _tool(declared: DeclaredTool) -> Tool:
    schema: Json = {"type": "object"} | (declared.schema or {"properties": {}})
    return Tool(declared.name, declared.description, schema, strict=declared.strict)


class Agent:
    def __init__(self, session: str, api: Api, mark: str, *, reasons: bool) -> None:
        """`mark` goes into each thread's first message and each result, for a backend to know whose request it has."""
        self.api = api
        self._adapter = APIS[api]
        self._mark = mark
        self._reasons = reasons
        self._first_identity = Identity(session=session, conversation="main")
        self._numbers = count(1)
        self._threads: dict[str, Story] = {}
        self._identities: dict[str, Identity] = {}
        self._prompts: dict[str, Prompt] = {}
        self._asked: dict[str, Story] = {}
        self._ended: dict[str, Story] = {}

    @classmethod
    def of(cls, scenario: Scenario, api: Api, mark: str = "") -> "Agent":
        reasons = any(isinstance(step, LiveStep) and step.reply.reasons for step in scenario.steps)
        return cls(scenario.id, api, mark, reasons=reasons)

    def identity(self, step: LiveStep) -> Identity:
        """A thread keeps the ids that a step gave it."""
        old = self._identities.get(step.thread, self._first_identity)
        new = Identity(
            session=step.session if isinstance(step.session, str) else old.session,
            conversation=old.conversation if step.conversation == "main" else step.conversation,
            agent=step.agent or old.agent,
            tenant=step.tenant or old.tenant,
            parent=step.parent or old.parent,
        )
        self._identities[step.thread] = new
        return self._unlike_any_other(new) if self._mark else new

    def _unlike_any_other(self, identity: Identity) -> Identity:
        """A gateway cannot be told to forget, so no two trials share an id."""
        session, conversation, agent, _ = speaker(identity)

        def fresh(*ids: str) -> str:
            return str(uuid5(NAMESPACE_URL, repr((self._mark, *ids)))) if ids[-1] else ""

        return Identity(
            session=fresh(session), conversation=fresh(session, conversation), agent=fresh(session, "", agent)
        )

    def begin(self, step: LiveStep) -> Story:
        """The thread as the step finds it."""
        if step.tools is not UNSET:
            self._prompts[step.thread] = MAIN._replace(tools=tuple(map(_tool, step.tools)))
        if step.again or step.after:
            self._threads[step.thread] = self._asked[step.again] if step.again else self._ended[step.after]
        return self._threads.setdefault(step.thread, Story())

    def ask(self, step: LiveStep) -> Story:
        story = self._asked[step.again] if step.again else self._with_next_message(self._threads[step.thread], step)
        self._threads[step.thread] = self._asked[step.id] = self._ended[step.id] = story
        return story

    def receive(self, step: LiveStep, story: Story, whole: Json, served: Entry, compacted: int) -> None:
        answer = Passage(
            entries=self._adapter.returned(whole),
            parts=served.reply,
            backend=served.backend,
            whole=whole,
            compacted=compacted,
            prompt_tokens=served.prompt_tokens,
            in_outage=bool(step.down) or step.fails_on == "issuer",
        )
        self._threads[step.thread] = self._ended[step.id] = story.then(answer)

    def prompt(self, step: LiveStep, body: Json) -> Prompt:
        """What the request has beside its history. A step's settings may have changed that."""
        prompt = self._usual_prompt(step)
        if not step.settings:
            return prompt
        ask = self._adapter.ask(body)
        system = next((part.text for part in of_kind(parts_of(self.api, body), "system")), "")
        return prompt._replace(system=system, tools=tuple(ask.tools), forbids_calls=ask.may_call == [])

    def body(self, story: Story, step: LiveStep, *, may_reason: bool = True) -> Json:
        history = [entry for passage in story.passages for entry in passage.entries]
        prompt = self._usual_prompt(step)
        system = prompt.system
        if self.api not in HAVE_ROLES_FOR_INSTRUCTIONS:
            system = "\n\n".join([system, *(text for passage in story.passages for text in passage.instructions)])
        reasons = self._reasons and may_reason and not step.side_call
        body = self._adapter.request(
            history, prompt.model, system=system, tools=prompt.tools, reasons=reasons, stream=step.stream
        )
        body = limiting_output(self.api, body, step.max_output_tokens) if step.max_output_tokens else body
        body = asking_for_usage(self.api, body) if step.reply.usage else body
        body = merged(body, step.settings) if step.settings else body
        if not (step.stored and (whole := story.last_answer.whole)):
            return body
        since = max(place for place, passage in enumerate(story.passages) if passage.backend) + 1
        return responses.continuing(body, whole, [entry for one in story.passages[since:] for entry in one.entries])

    def _usual_prompt(self, step: LiveStep) -> Prompt:
        return SIDE if step.side_call else self._prompts.get(step.thread, MAIN)

    def plainly(self, story: Story, keeps: set[str]) -> Story:
        """Returns the story with the state of only the backends in `keeps`."""
        return Story(
            tuple(
                one._replace(entries=self._adapter.render(one.parts))
                if one.backend and one.backend not in keeps
                else one
                for one in story.passages
            )
        )

    def _with_next_message(self, story: Story, step: LiveStep) -> Story:
        newest = story.passages[-1] if story.passages else None
        results = self._results(step, newest)
        texts = [step.says] if isinstance(step.says, str) else list(step.says)
        adds = step.attaches or step.image or step.system or step.developer or step.messages
        if not (texts or results) and (newest is None or newest.backend or adds):
            texts = ["Go on."]
        if step.joins and newest and not newest.backend:
            # The results went unanswered, so the client writes their message anew.
            story = Story(story.passages[:-1])
            results = list(newest.parts)
        instructions = [
            Part("system", text, at=role) for role in ("system", "developer") if (text := getattr(step, role))
        ]
        words = self._words(step, texts, results[-1].message if results else 0)
        if step.messages:
            written = parts_of(self.api, {HISTORY_FIELD[self.api]: list(step.messages)})
            entries = [*self._adapter.render(results + instructions), *step.messages, *self._adapter.render(words)]
        else:
            written = []
            entries = self._adapter.render(results + instructions + words)
        parts = results + instructions + written + words
        passage = Passage(entries, parts, instructions=tuple(part.text for part in instructions))
        return story.then(passage) if parts else story

    def _results(self, step: LiveStep, newest: Passage | None) -> list[Part]:
        calls = of_kind(reply_parts(self.api, newest.whole), "call") if newest and newest.whole else []
        padding = " abc" * step.result_tokens
        results = [
            Part(
                "result", f"Contents {next(self._numbers)}.{self._mark}{padding}", call.id, message=0, at=name_of(call)
            )
            for call in calls
        ]
        for result, scripted in zip(results, step.results, strict=False):
            # A stored request has no first message, so only its results can carry the mark.
            result.text = scripted.text + (self._mark if step.stored else "") + padding
            result.failed = scripted.failed
        return results

    def _words(self, step: LiveStep, texts: list[str], message_of_results: int) -> list[Part]:
        parts = [
            Part(
                "user",
                text if is_reminder(text) else text + self._mark,
                message=message_of_results if step.joins else place,
            )
            for place, text in enumerate(texts, 1)
        ]
        last = parts[-1].message if parts else message_of_results
        if step.attaches:
            parts.append(Part("file", "file", token=f"file-{next(self._numbers)}{self._mark.strip()}", message=last))
        if step.image:
            parts.append(Part("image", token=PIXEL, message=last))
        return parts
