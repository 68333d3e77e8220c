"""The scripted agent. It keeps what it was sent as it got it, and beside that the truth of who made each part."""

from itertools import count, takewhile
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.policy import Identity
from harness.providers import responses
from harness.providers.apis import APIS, limiting_output, reply_parts
from harness.providers.emulator import Entry
from harness.providers.parts import Api, Json, Part, name_of, of_kind
from harness.replay.live.prompts import MAIN, PIXEL, SIDE, Prompt
from harness.targets.events import speaker


class Passage(NamedTuple):
    """What one side added to a history."""

    entries: list[Json]
    parts: list[Part]
    """Of an answer: as the backend made them, whatever a router has done to them since."""
    backend: str = ""
    whole: Json | None = None
    compacted: int = 0
    """Of an answer: how many of the parts before it were compacted, so that its stored history may lack them."""
    prompt_tokens: int = 0
    """Of an answer: the size of the request that got it."""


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


def prompt_of(step: LiveStep) -> Prompt:
    return SIDE if step.side_call else MAIN


class Agent:
    def __init__(self, scenario: Scenario, api: Api, mark: str = "") -> None:
        """`mark` goes into each thread's first message and each result, for a backend to know whose request it has."""
        self.api, self._speech, self._mark = api, APIS[api], mark
        self._reasons = any(isinstance(step, LiveStep) and step.reply.reasons for step in scenario.steps)
        self._first_identity = Identity(session=scenario.id, conversation="main")
        self._numbers = count(1)
        self._threads: dict[str, Story] = {}
        self._identities: dict[str, Identity] = {}
        self._asked: dict[str, Story] = {}
        self._ended: dict[str, Story] = {}

    def identity(self, step: LiveStep) -> Identity:
        """A thread keeps the ids that a step gave it."""
        old = self._identities.get(step.thread, self._first_identity)
        new = self._identities[step.thread] = Identity(
            session=step.session if isinstance(step.session, str) else old.session,
            conversation=old.conversation if step.conversation == "main" else step.conversation,
            agent=step.agent or old.agent,
            tenant=step.tenant or old.tenant,
            parent=step.parent or old.parent,
        )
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
        if step.again or step.after:
            self._threads[step.thread] = self._asked[step.again] if step.again else self._ended[step.after]
        return self._threads.setdefault(step.thread, Story())

    def ask(self, step: LiveStep) -> Story:
        story = self._asked[step.again] if step.again else self._spoken(self._threads[step.thread], step)
        self._threads[step.thread] = self._asked[step.id] = self._ended[step.id] = story
        return story

    def hear(self, step: LiveStep, story: Story, whole: Json, served: Entry, compacted: int) -> None:
        answer = Passage(
            self._speech.returned(whole), served.reply, served.backend, whole, compacted, served.prompt_tokens
        )
        self._threads[step.thread] = self._ended[step.id] = story.then(answer)

    def body(self, story: Story, step: LiveStep, *, may_reason: bool = True) -> Json:
        history = [entry for passage in story.passages for entry in passage.entries]
        (model, system, tools), reasons = prompt_of(step), self._reasons and may_reason and not step.side_call
        body = self._speech.request(history, model, system=system, tools=tools, reasons=reasons, stream=step.stream)
        body = limiting_output(self.api, body, step.max_output_tokens) if step.max_output_tokens else body
        if not (step.stored and (whole := story.last_answer.whole)):
            return body
        since = max(place for place, passage in enumerate(story.passages) if passage.backend) + 1
        return responses.continuing(body, whole, [entry for one in story.passages[since:] for entry in one.entries])

    def plainly(self, story: Story, keeps: set[str]) -> Story:
        """With the state of only these backends."""
        return Story(
            tuple(
                one._replace(entries=self._speech.render(one.parts))
                if one.backend and one.backend not in keeps
                else one
                for one in story.passages
            )
        )

    def _spoken(self, story: Story, step: LiveStep) -> Story:
        newest = story.passages[-1] if story.passages else None
        calls = of_kind(reply_parts(self.api, newest.whole), "call") if newest and newest.whole else []
        padding = " abc" * step.result_tokens
        parts = [
            Part(
                "result", f"Contents {next(self._numbers)}.{self._mark}{padding}", call.id, message=0, at=name_of(call)
            )
            for call in calls
        ]
        texts = [step.says] if isinstance(step.says, str) else list(step.says)
        if not (texts or calls) and (newest is None or newest.backend or step.attaches or step.image):
            texts = ["Go on."]
        if step.joins and newest and not newest.backend:
            # The results went unanswered, so the client writes their message anew.
            story = Story(story.passages[:-1])
            parts = list(newest.parts)
        last = parts[-1].message if parts else 0
        for place, text in enumerate(texts, 1):
            words = text if is_reminder(text) else text + self._mark
            parts.append(Part("user", words, message=last if step.joins else place))
        if step.attaches:
            parts.append(
                Part("file", "file", token=f"file-{next(self._numbers)}{self._mark.strip()}", message=parts[-1].message)
            )
        parts += [Part("image", token=PIXEL, message=parts[-1].message)] if step.image else []
        return story.then(Passage(self._speech.render(parts), parts)) if parts else story
