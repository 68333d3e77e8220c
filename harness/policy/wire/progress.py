"""How far a backend's answer has come."""

from collections.abc import Iterable, Mapping
from typing import Any

from harness.policy.wire import Api, format_of
from harness.policy.wire.items import Stage, Usage
from harness.policy.wire.reported import error_in


class Progress:
    def __init__(self, api: Api) -> None:
        self._format = format_of(api)
        self.has_opened = self.has_output = self.is_finished = False
        self.error: dict[str, Any] | None = None
        """The first that it reported. Nothing after that counts."""
        self.usage = Usage()

    def note(self, payloads: Iterable[object]) -> None:
        for payload in payloads:
            if self.error:
                return
            if payload == "[DONE]" and self.has_opened:
                self.reach("last")
            elif isinstance(payload, (dict, Mapping)):
                self.error = error_in(payload)
                if not self.error:
                    self.reach(self._format.stage(payload))
                    # Some APIs count once at the start, and again or only in part at the end.
                    self.usage = max(self.usage, self._format.usage(payload))

    def reach(self, stage: Stage) -> None:
        self.has_opened = True
        if stage != "opening":
            self.has_output, self.is_finished = True, stage == "last"
