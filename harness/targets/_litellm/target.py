"""Sends each turn through a real Router, and answers with what the backends received."""

import asyncio
import json
import uuid
from collections import defaultdict
from importlib.metadata import version
from typing import Any

import litellm

from harness.policy import Api
from harness.providers.events import events_in
from harness.targets._litellm.backends import EmulatedDeployments, deployment
from harness.targets._litellm.callbacks import Proposer, load_callback
from harness.targets._litellm.client import RouterClient, wire_request
from harness.targets._litellm.config import ProxyConfig
from harness.targets._litellm.sandbox import Sandbox
from harness.targets.events import Attempt, Event, Turn, TurnAnswer, speaker
from harness.targets.protocol import Capabilities, Setup, TargetError

_METHODS = {
    "openai-chat": "acompletion",
    "openai-responses": "aresponses",
    "anthropic-messages": "aanthropic_messages",
    "gemini": "agenerate_content",
}
_HONOURS = (
    *("messages", *_METHODS, "previous_response_id"),
    *("candidates", "failed_dispatch", "agent", "missing_identity"),
)
_CALLBACK_LISTS = (
    *("callbacks", "input_callback", "success_callback", "failure_callback"),
    *("_async_input_callback", "_async_success_callback", "_async_failure_callback"),
)


class LiteLLMTarget:
    def __init__(self, settings: ProxyConfig, backends: EmulatedDeployments, sandbox: Sandbox) -> None:
        litellm.suppress_debug_info = True
        self._settings = settings
        self._backends = backends
        self._sandbox = sandbox
        self._runner = asyncio.Runner()
        self._router: Any = None
        try:
            self._callbacks = [load_callback(name, settings.path) for name in settings.callbacks]
        finally:
            sandbox.check()
        self._runner.run(self._start_afresh())
        evidence = f"LiteLLM {version('litellm')} Router with {settings.path.name}, against emulated backends"
        left_out = f"; settings left out: {', '.join(settings.left_out)}" if settings.left_out else ""
        self.capabilities = Capabilities(
            evidence=evidence + left_out, honours=_HONOURS, reports=("body",), calls_backends=True
        )

    def reset(self, setup: Setup) -> None:
        self._config = setup.config
        self._runner.run(self._start_afresh())

    def handle(self, event: Event) -> TurnAnswer:
        if not isinstance(event, Turn):
            raise TargetError("LiteLLM is given turns only")
        try:
            return self._runner.run(self._turn(event))
        finally:
            self._sandbox.check()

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
        self._clients: defaultdict[str, RouterClient] = defaultdict(RouterClient)
        self._offer: tuple[Api, dict[str, str]] | None = None
        self._models: dict[str, str] = {}
        self._preference: tuple[str, ...] = ()
        self._tried: list[str] = []
        litellm.callbacks.extend(self._callbacks)
        try:
            # A cooldown ends by the wall clock, and it is the corpus that says who is eligible.
            self._router = litellm.Router(model_list=[], disable_cooldowns=True, **self._settings.router)
        except Exception as error:
            raise TargetError(f"LiteLLM refuses the settings in {self._settings.path}: {error}") from None
        litellm.callbacks.append(Proposer(self._rank, self._note_attempt))

    def _rank(self, deployment: str) -> tuple[int, int]:
        """The proposal first. A retry goes to the least tried, since one that never strays would hide a violation."""
        model = self._models[deployment]
        return self._tried.count(model), self._preference.index(model)

    def _note_attempt(self, deployment: str) -> None:
        self._tried.append(self._models[deployment])

    def _deploy(self, api: Api, urls: dict[str, str]) -> None:
        """Every group offers the candidates, so that a fallback too lands on a model that the corpus knows."""
        if self._offer == (api, urls):
            return
        self._offer = (api, urls)
        deployments = []
        for number, group in enumerate(self._settings.groups):
            for model, url in urls.items():
                name = f"{group}/{model}" if number else model
                self._models[name] = model
                self._sandbox.allow(url)
                parameters = deployment(url, api)
                settings = self._config.model(model)
                info = {"id": name, "boundary": settings.boundary, "dialect": settings.dialect}
                deployments.append({"model_name": group, "litellm_params": parameters, "model_info": info})
        self._router.set_model_list(deployments)

    async def _turn(self, turn: Turn) -> TurnAnswer:
        self._preference = (turn.proposal, *turn.candidates)
        self._tried = []
        if turn.request and turn.backends:
            self._deploy(turn.request.api, {model: turn.backends[model] for model in turn.candidates})
            payloads, ending = await self._call(turn, turn.request.api, turn.request.body, stream=turn.request.stream)
            last_tried = self._tried[-1] if self._tried else ""
            return TurnAnswer(model=last_tried, response=payloads, explanation=self._explanation(ending))
        request = wire_request(turn)
        backends = self._backends
        client = self._clients[self._session(turn)]
        self._deploy(request.api, {model: backends.server.url(model) for model in turn.candidates})
        backends.fail(*(turn.candidates if turn.dispatch == "failed" else ()))
        payloads, ending = await self._call(turn, request.api, client.outgoing(request))
        journal = backends.providers.take_journal()
        if bool(payloads) != any(entry.is_served for entry in journal):
            raise TargetError(
                "LiteLLM answered, though no backend did" if payloads else f"{ending}, though a backend answered"
            )
        if payloads:
            client.received(request.api, journal[-1].whole, payloads[0])
        attempts = [
            Attempt(
                model=entry.backend,
                body=client.restored(entry.body) | {"model": entry.backend} if turn.request else None,
            )
            for entry in journal
        ]
        first, *others = attempts or [Attempt(model="")]
        return TurnAnswer(
            model=first.model, body=first.body, other_attempts=tuple(others), explanation=self._explanation(ending)
        )

    async def _call(
        self, turn: Turn, api: Api, body: dict[str, Any], *, stream: bool = False
    ) -> tuple[tuple[dict[str, Any], ...], str]:
        """What a client of the Router gets, and how the call ended."""
        session = self._session(turn)
        metadata = {"user_api_key_hash": self._scenario, **({"session_id": session} if session else {})}
        arguments = {**body, "metadata" if api == "openai-chat" else "litellm_metadata": metadata}
        method = _METHODS[api] + ("_stream" if stream and api == "gemini" else "")
        try:
            response = await getattr(self._router, method)(**arguments | {"model": self._settings.groups[0]})
            return await _payloads(response), "LiteLLM answered"
        except Exception as error:
            # A crash must not pass for a rejection. A stream that breaks raises whatever its transport does.
            if not (hasattr(error, "status_code") or isinstance(error, ValueError) or (stream and self._tried)):
                raise TargetError(f"LiteLLM raised {type(error).__name__}: {error}") from None
            return (), f"LiteLLM raised {type(error).__name__}"

    def _explanation(self, ending: str) -> str:
        return f"Tried {', '.join(self._tried)}; {ending}." if self._tried else f"No backend was tried; {ending}."

    def _session(self, turn: Turn) -> str:
        """LiteLLM has one id where a corpus has three, so each conversation of each agent is a session to it."""
        who = speaker(turn.identity)
        if not (who.session and who.conversation):
            return ""
        return uuid.uuid5(uuid.UUID(self._scenario), json.dumps(list(who))).hex


async def _payloads(response: Any) -> tuple[dict[str, Any], ...]:
    """A stream comes as objects in some APIs, and as the bytes of its events in others."""
    pieces = [piece async for piece in response] if hasattr(response, "__aiter__") else [response]
    if pieces and isinstance(pieces[0], bytes):
        return tuple(events_in(b"".join(pieces)))
    plain = (
        one if isinstance(one, dict) else one.model_dump(mode="json", exclude_none=True, by_alias=True, warnings=False)
        for one in pieces
    )
    return tuple(plain)
