"""Sends each turn through a real Router, and answers with what the backends received."""

import asyncio
import json
import uuid
from collections import defaultdict
from importlib.metadata import version
from typing import Any

import litellm

from harness.policy import Api
from harness.policy._request import trimmed_ids
from harness.targets._events import Attempt, Event, Turn, TurnAnswer
from harness.targets._litellm.backends import Backends
from harness.targets._litellm.callbacks import Proposer, load_callback
from harness.targets._litellm.client import Client, wire_request
from harness.targets._litellm.config import Settings
from harness.targets._litellm.seal import Seal
from harness.targets._protocol import Capabilities, Setup, TargetError

_HONOURS = (
    *("messages", "openai-chat", "openai-responses", "anthropic-messages", "previous_response_id"),
    *("candidates", "failed_dispatch", "agent", "missing_identity"),
)
_METHODS = {"openai-chat": "acompletion", "openai-responses": "aresponses", "anthropic-messages": "aanthropic_messages"}
_CALLBACK_LISTS = (
    *("callbacks", "input_callback", "success_callback", "failure_callback"),
    *("_async_input_callback", "_async_success_callback", "_async_failure_callback"),
)


class LiteLLMTarget:
    def __init__(self, settings: Settings, backends: Backends, seal: Seal) -> None:
        litellm.suppress_debug_info = True
        self._settings, self._backends, self._seal = settings, backends, seal
        self._runner = asyncio.Runner()
        self._router: Any = None
        try:
            self._callbacks = [load_callback(name, settings.path) for name in settings.callbacks]
        finally:
            seal.check()
        self._runner.run(self._start_afresh())
        evidence = f"LiteLLM {version('litellm')} Router with {settings.path.name}, against fake backends"
        left_out = f"; settings left out: {', '.join(settings.left_out)}" if settings.left_out else ""
        self.capabilities = Capabilities(evidence=evidence + left_out, honours=_HONOURS, reports=("body",))

    def reset(self, setup: Setup) -> None:
        self._runner.run(self._start_afresh())

    def handle(self, event: Event) -> TurnAnswer:
        if not isinstance(event, Turn):
            raise TargetError("LiteLLM is given turns only")
        try:
            return self._runner.run(self._turn(event))
        finally:
            self._seal.check()

    def close(self) -> None:
        self._runner.close()
        self._backends.close()

    async def _start_afresh(self) -> None:
        if self._router is not None:
            self._router.discard()
        for name in _CALLBACK_LISTS:
            getattr(litellm, name).clear()
        # A callback's memory cannot be emptied from here, so no id is ever used twice.
        self._scenario = uuid.uuid4().hex
        self._clients: defaultdict[str, Client] = defaultdict(Client)
        self._offer: tuple[Api, tuple[str, ...]] | None = None
        self._models: dict[str, str] = {}
        self._preference: tuple[str, ...] = ()
        litellm.callbacks.extend(self._callbacks)
        try:
            # A cooldown ends by the wall clock, and it is the corpus that says who is eligible.
            self._router = litellm.Router(model_list=[], disable_cooldowns=True, **self._settings.router)
        except Exception as error:
            raise TargetError(f"LiteLLM refuses the settings in {self._settings.path}: {error}") from None
        litellm.callbacks.append(Proposer(self._rank))

    def _rank(self, deployment: str) -> tuple[int, int]:
        """The proposal first. A retry goes to the least tried, since one that never strays would hide a violation."""
        model = self._models[deployment]
        return sum(request.model == model for request in self._backends.received), self._preference.index(model)

    def _deploy(self, api: Api, candidates: tuple[str, ...]) -> None:
        """Every group offers the candidates, so that a fallback too lands on a model that the corpus knows."""
        if self._offer == (api, candidates):
            return
        self._offer, deployments = (api, candidates), []
        for number, group in enumerate(self._settings.groups):
            for model in candidates:
                name = f"{group}/{model}" if number else model
                self._models[name] = model
                parameters = self._backends.deployment(model, api)
                deployments.append({"model_name": group, "litellm_params": parameters, "model_info": {"id": name}})
        self._router.set_model_list(deployments)

    async def _turn(self, turn: Turn) -> TurnAnswer:
        request, backends = wire_request(turn), self._backends
        session = self._session(turn)
        client = self._clients[session]
        self._deploy(request.api, turn.candidates)
        self._preference = (turn.proposal, *turn.candidates)
        backends.received, backends.failing = [], set(turn.candidates if turn.dispatch == "failed" else ())
        metadata = {"user_api_key_hash": self._scenario, **({"session_id": session} if session else {})}
        arguments = {"metadata" if request.api == "openai-chat" else "litellm_metadata": metadata}
        arguments |= client.outgoing(request)
        try:
            response = await getattr(self._router, _METHODS[request.api])(model=self._settings.groups[0], **arguments)
        except Exception as error:
            # A crash must not pass for a rejection.
            refusal = hasattr(error, "status_code") or isinstance(error, ValueError)
            if not refusal or (backends.received and not backends.failing):
                raise TargetError(f"LiteLLM raised {type(error).__name__}: {error}") from None
            ending = f"LiteLLM raised {type(error).__name__}"
        else:
            if not backends.received or backends.failing:
                raise TargetError("LiteLLM answered, though no backend did")
            fields = response if isinstance(response, dict) else response.model_dump(warnings=False)
            client.heard(request.api, backends.received[-1].serial, fields)
            ending = "LiteLLM answered"
        attempts = [
            Attempt(model=seen.model, body=client.restored(seen.body) | {"model": seen.model} if turn.request else None)
            for seen in backends.received
        ]
        if not attempts:
            return TurnAnswer(model="", explanation=f"No backend was tried; {ending}.")
        return TurnAnswer(
            model=attempts[0].model,
            body=attempts[0].body,
            other_attempts=tuple(attempts[1:]),
            explanation=f"Tried {', '.join(attempt.model for attempt in attempts)}; {ending}.",
        )

    def _session(self, turn: Turn) -> str:
        """LiteLLM has one id where a corpus has three, so each conversation of each agent is a session to it."""
        who = turn.identity
        ids = list(trimmed_ids(who))
        return uuid.uuid5(uuid.UUID(self._scenario), json.dumps(ids)).hex if ids[0] and ids[1] else ""
