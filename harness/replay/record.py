"""Works out what a corpus left out of its expectations, and each file as it would be with that filled in."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from harness.corpus.edit import Editor, unsafe_edit
from harness.corpus.model import Corpus, CorpusFile
from harness.documents.positions import Path
from harness.replay.grader import Graded
from harness.replay.kinds import KINDS
from harness.replay.locate import located
from harness.replay.loop import replay
from harness.report.rows import Row
from harness.support.problems import InvalidInputError, Problem
from harness.targets import PolicyTarget


class Recording(NamedTuple):
    file: CorpusFile
    """The file as it was loaded."""
    content: bytes | None
    """What the file should become, if anything was filled in."""
    filled_steps: int
    failed: list[Row]
    """The failed rows. Their locations refer to `content`, if there is any."""
    held_back: dict[str, int]
    """How many passing steps of each scenario lack something, but follow a failure."""


@dataclass
class _Survey:
    graded: list[Graded] = field(default_factory=list)
    additions: dict[Path, Any] = field(default_factory=dict)
    incomplete_steps: int = 0
    held_back: dict[str, int] = field(default_factory=dict)

    def failures(self) -> list[tuple[str, ...]]:
        return [row.failures for row, *_ in self.graded]


def record_corpus(corpus: Corpus, *, on_step: Callable[[], object] = lambda: None) -> list[Recording]:
    """Writes nothing. Raises with the problems of every file that cannot be edited."""
    recordings = []
    problems: dict[str, list[Problem]] = {}
    for file in corpus.files:
        try:
            recordings.append(_record_file(file, on_step))
        except InvalidInputError as error:
            problems |= error.problems
    if problems:
        raise InvalidInputError(problems)
    return recordings


def _record_file(file: CorpusFile, on_step: Callable[[], object]) -> Recording:
    editor = Editor(file)
    before = after = _survey(file, editor, on_step)
    content = None
    result = file
    if before.additions:
        content, result = editor.add(before.additions)
        after = _survey(result, None, lambda: None)
        if after.failures() != before.failures():
            raise unsafe_edit(file, "a second replay does not give the recorded values")
    failed = [row for row in located([result], after.graded) if row.failures]
    return Recording(file, content, before.incomplete_steps, failed, before.held_back)


def _survey(file: CorpusFile, editor: Editor | None, on_step: Callable[[], object]) -> _Survey:
    """Without an editor it only grades."""
    survey = _Survey()
    with closing(PolicyTarget()) as target:
        for scenario in file.scenarios:
            derailed = False
            for number, (step, event, answer, graded, _) in enumerate(replay(scenario, target)):
                on_step()
                survey.graded.append(graded)
                if graded.row.failures:
                    derailed = True
                    continue
                kind = KINDS.get(type(step))
                if editor and kind and (values := kind.recordable(event, answer, scenario.config)):
                    # A trip through JSON turns tuples, enums and records into what a file reads back as.
                    plain = msgspec.json.decode(msgspec.json.encode({"expected": values}))
                    lacking = editor.left_out(("scenarios", scenario.index, "steps", number), plain)
                    if lacking and derailed:
                        survey.held_back[scenario.id] = survey.held_back.get(scenario.id, 0) + 1
                    elif lacking:
                        survey.additions |= lacking
                        survey.incomplete_steps += 1
    return survey
