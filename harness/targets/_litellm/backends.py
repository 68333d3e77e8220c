"""Fake providers on loopback. Each model has a base URL of its own, speaks all three APIs, and notes what it gets."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from harness.policy import Api

_APIS: dict[str, Api] = {
    "completions": "openai-chat",
    "responses": "openai-responses",
    "messages": "anthropic-messages",
}
_FAILURE = {"type": "error", "error": {"type": "api_error", "message": "The scenario fails this request."}}


class Received(NamedTuple):
    model: str
    api: Api
    body: dict[str, Any]
    serial: str
    """Part of every id and signature in the reply, and of no other."""


class Backends:
    def __init__(self) -> None:
        self.received: list[Received] = []
        self.failing: set[str] = set()
        self._models: list[str] = []
        backends = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                _, number, *_, endpoint = self.path.partition("?")[0].split("/")
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                request = Received(backends._models[int(number)], _APIS[endpoint], body, uuid.uuid4().hex)
                backends.received.append(request)
                backends.answer(request, self)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = ("127.0.0.1", self._server.server_port)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def deployment(self, model: str, api: Api) -> dict[str, Any]:
        """The `litellm_params` that lead here. A corpus's names stay out of them, since LiteLLM reads much into one."""
        if model not in self._models:
            self._models.append(model)
        number = self._models.index(model)
        provider, suffix = ("anthropic", "") if api == "anthropic-messages" else ("openai", "/v1")
        return {
            "model": f"{provider}/fake-{number}",
            "api_base": f"http://{self.address[0]}:{self.address[1]}/{number}{suffix}",
            "api_key": f"no-key-{number}",
        }

    def answer(self, request: Received, client: BaseHTTPRequestHandler) -> None:
        failed = request.model in self.failing
        data = json.dumps(_FAILURE if failed else reply(request)).encode()
        client.send_response(500 if failed else 200)
        client.send_header("content-type", "application/json")
        client.send_header("content-length", str(len(data)))
        client.end_headers()
        client.wfile.write(data)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


def reply(request: Received) -> dict[str, Any]:
    """An answer with one block of reasoning."""
    serial, model, signature = request.serial, request.body["model"], f"signed{request.serial}"
    thinking = {"type": "thinking", "thinking": "Let me see.", "signature": signature}
    if request.api == "openai-chat":
        message = {"role": "assistant", "content": "Done.", "thinking_blocks": [thinking]}
        return {
            **{"id": f"chatcmpl-{serial}", "object": "chat.completion", "created": 1, "model": model},
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
    if request.api == "anthropic-messages":
        return {
            **{"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model},
            "content": [thinking, {"type": "text", "text": "Done."}],
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    return {
        **{"id": f"resp_{serial}", "object": "response", "created_at": 1, "status": "completed", "model": model},
        "output": [
            {"type": "reasoning", "id": f"rs_{serial}", "summary": [], "encrypted_content": signature},
            {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed", "content": [text]},
        ],
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
    }
