"""The emulators with a script for a tool loop, and a front that puts a fault before them."""

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers, Response
from harness.providers.parts import Backend, Reply

CALLS = 2


class Scripted(Providers):
    """The model calls the tool twice, and then answers. A request without that tool is a side call."""

    def __init__(self, program):
        super().__init__({}, default=Backend(dialect=program.dialect))
        self.favourite, self.turns, self.served = program.tool, [], 0

    def handle(self, backend, api, body, *, stream, **options):
        if self.favourite.name not in [tool.name for tool in APIS[api].ask(body).tools]:
            self.script = FaultScript()
            return super().handle(backend, api, body, stream=stream, **options)
        backend, self.script = self.meet(backend)
        response = super().handle(backend, api, body, stream=stream, **options)
        self.turns.append(self.journal[-1])
        self.served += self.journal[-1].is_served
        return response

    def meet(self, backend):
        return backend, FaultScript(reply=Reply(reasons=True, calls=int(self.served < CALLS)))


class Front(Scripted):
    """After so many turns, a fault strikes the account that is asked next. The others stay well."""

    def __init__(self, program, fault, after_turns):
        super().__init__(program)
        self._fault, self._after_turns = fault, after_turns
        self.asked_since = []
        """The backend of each request, from the one that the fault struck."""

    @property
    def struck(self):
        return self.asked_since[0]

    def handle(self, backend, api, body, *, stream, **options):
        if self.served >= self._after_turns:
            self.asked_since.append(backend)
            if backend == self.struck and len(self.asked_since) <= self._fault.lasts:
                return self._fail(backend, api, body, stream)
        return super().handle(backend, api, body, stream=stream, **options)

    def _fail(self, backend, api, body, stream):
        fault = self._fault
        error = fault.anthropic if api == "anthropic-messages" else fault.openai
        if not (stream and fault.comes_after):
            # Claude Code asks again without a stream, so a stream's faults need this form too.
            return Response(error.status, [_body(api, error)], headers=fault.headers) if error else Response(0, [])
        # The emulator writes the events, but the script does not count them as a turn.
        self.script = FaultScript(reply=Reply(reasons=True, text="Let me see."))
        events = Providers.handle(self, backend, api, body, stream=True).payloads
        sent = events[: APIS[api].OPENING_EVENTS if fault.comes_after == "opening" else -APIS[api].CLOSING_EVENTS]
        ending = [_last_event(api, error, sent)] if error else []
        return Response(200, sent + ending, is_stream=True, is_whole=False, is_cut=not error)


def _body(api, error):
    return {"type": "error", "error": error.fields} if api == "anthropic-messages" else {"error": error.fields}


def _last_event(api, error, sent):
    if api != "openai-responses":
        return _body(api, error)
    # The error of a response that failed has no type.
    failed = {"status": "failed", "error": {name: error.fields[name] for name in ("code", "message")}}
    return {"type": "response.failed", "sequence_number": len(sent), "response": sent[0]["response"] | failed}
