"""A loaded corpus, whatever format its files had."""

import hashlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, structs

from harness.corpus.steps import Step
from harness.corpus.steps.base import Context
from harness.corpus.steps.fleet import Fleet
from harness.corpus.vocabulary import Feature, Tag
from harness.documents.flaw import Flaw
from harness.policy import Config, Mode
from harness.providers.parts import Api, Backend
from harness.support.problems import InvalidInputError, suggestion
from harness.support.text import quoted

Client = Literal["identified", "anonymous", "claude-code", "codex", "opencode"]

V1_DEFAULTS: dict[str, Any] = {"unknown_reasoning": "keep", "loop_failover": "reject"}
"""What `routing-harness.v1` and vLLM's formats take for granted."""

Shows = Literal["routing", "relaying"]


class World(Struct, frozen=True, kw_only=True):
    """Where a live scenario plays."""

    api: Api
    client: Client
    backends: dict[str, Backend]
    """One for each model that the router may pick."""
    fleet: Fleet | None = None


class Scenario(Struct, frozen=True, kw_only=True):
    id: str
    index: int
    """Its place in its file."""
    description: str = ""
    config: Config
    mode: Mode
    steps: tuple[Step, ...]
    prompt_segments: tuple[str, ...] = ()
    checks_tags: bool = True
    protects_anonymous: bool = False
    known_clients: bool = False
    imported: bool = False
    has_v1_defaults: bool = False
    world: World | None = None
    shows: Shows = "routing"

    @property
    def written_id(self) -> str:
        """The id as the file has it. A live scenario's own id also names its API and its client."""
        return self.id.rpartition("@")[0] if self.world else self.id

    def flaws(self, *, draft: bool) -> Iterator[Flaw]:
        context = Context(self.config, self.id, self.prompt_segments, draft)
        if len(set(self.prompt_segments)) != len(self.prompt_segments):
            yield Flaw(("prompt_segments",), "prompt_segments lists an entry twice")
        ids: set[str] = set()
        for index, step in enumerate(self.steps):
            if step.id in ids:
                yield Flaw(
                    ("steps", index, "id"), f"duplicate step id {quoted(step.id)}", "ids are unique in a scenario"
                )
            ids.add(step.id)
            for flaw in step.flaws(context):
                yield flaw.under("steps", index)


class CorpusFile(Struct, frozen=True, kw_only=True):
    path: Path
    name: str
    """Its path relative to the corpus, with forward slashes."""
    sha256: str
    text: bytes
    """The file in UTF-8. It is kept so that positions refer to what was loaded."""
    missing_coverage: tuple[str, ...]
    requires: tuple[Tag, ...]
    scenarios: tuple[Scenario, ...]
    features: tuple[Feature, ...]
    """What its format can express."""


class Corpus(Struct, frozen=True, kw_only=True):
    path: Path
    is_folder: bool
    files: tuple[CorpusFile, ...]
    only: tuple[str, ...] = ()

    @property
    def sha256(self) -> str:
        if not self.is_folder:
            return self.files[0].sha256
        return hashlib.sha256("".join(_sha256sum_line(file) for file in self.files).encode()).hexdigest()

    @property
    def missing_coverage(self) -> list[str]:
        """Each file's list in order, less what an earlier file has said."""
        joined: list[str] = []
        for file in self.files:
            said = set(joined)
            joined += [entry for entry in file.missing_coverage if entry not in said]
        return joined

    @property
    def step_count(self) -> int:
        return sum(len(scenario.steps) for scenario in self.scenarios())

    def scenarios(self) -> Iterator[Scenario]:
        for file in self.files:
            yield from file.scenarios

    def narrowed(self, globs: tuple[str, ...]) -> "Corpus":
        """Only the scenarios whose id matches a glob. A glob that matches nothing is an error."""
        ids = [scenario.id for scenario in self.scenarios()]
        chosen: set[str] = set()
        for glob in globs:
            matches = [
                one.id
                for one in self.scenarios()
                if any(glob == name or fnmatchcase(name, glob) for name in (one.id, one.written_id))
            ]
            if not matches:
                raise InvalidInputError.about(self.path, f"no scenario matches {quoted(glob)}", suggestion(glob, ids))
            chosen.update(matches)
        files = tuple(
            structs.replace(file, scenarios=tuple(scenario for scenario in file.scenarios if scenario.id in chosen))
            for file in self.files
        )
        return structs.replace(self, files=files, only=globs)


def _sha256sum_line(file: CorpusFile) -> str:
    escaped = file.name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
    return ("" if escaped == file.name else "\\") + f"{file.sha256}  {escaped}\n"
