"""A corpus as pytest items: one for each scenario."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness._problems import InvalidInputError
from harness._text import printable
from harness.corpus.load import load_corpus
from harness.corpus.model import CorpusFile, Scenario
from harness.corpus.yaml.positions import Positions
from harness.replay.grader import grade
from harness.replay.locate import at, possible_failures, value_path
from harness.replay.runner import play
from harness.report.phrases import Origin
from harness.report.terminal import failure_lines
from harness.targets import PolicyTarget


class CorpusPlugin:
    def __init__(self, config: pytest.Config) -> None:
        try:
            corpus = load_corpus(Path(config.getoption("routing_corpus")))
        except InvalidInputError as error:
            raise pytest.UsageError(f"the routing corpus is not valid:\n{error}") from None
        self.origin = Origin(corpus.path, corpus.is_folder)
        self._files = {Path(os.path.abspath(file.path)): file for file in corpus.files}  # noqa: PTH100 - as pytest does
        self._named_by_hand = False

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Lets a failure's node id be run on its own."""
        if file_path not in self._files or not parent.session.isinitpath(file_path):
            return None
        self._named_by_hand = True
        return self._collector(parent, file_path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Runs before `-k` selects, and finds a corpus that lies outside the test paths."""
        for path in () if self._named_by_hand else self._files:
            items += session.genitems(self._collector(session, path))

    def _collector(self, parent: pytest.Collector, path: Path) -> "ScenarioFile":
        file, root = self._files[path], parent.config.rootpath
        nodeid = path.relative_to(root).as_posix() if path.is_relative_to(root) else file.name
        return ScenarioFile.from_parent(parent, path=path, nodeid=printable(nodeid), file=file, plugin=self)


class ScenarioFile(pytest.File):
    def __init__(self, *, file: CorpusFile, plugin: CorpusPlugin, **options: Any) -> None:
        super().__init__(**options)
        self.file = file
        self.plugin = plugin

    @cached_property
    def positions(self) -> Positions:
        """Of everything, so that many failures cost one more parse and not one each."""
        return Positions(self.file.text, possible_failures(self.file))

    def collect(self) -> Iterator[pytest.Item]:
        for scenario in self.file.scenarios:
            yield ScenarioItem.from_parent(self, name=printable(scenario.id), scenario=scenario)


class ScenarioItem(pytest.Item):
    parent: ScenarioFile

    def __init__(self, *, scenario: Scenario, **options: Any) -> None:
        super().__init__(**options)
        self.scenario = scenario

    def runtest(self) -> None:
        lines = []
        for number, (row, path) in enumerate(grade(self.scenario, play(self.scenario, PolicyTarget()))):
            if row.failures:
                position = self.parent.positions.of(value_path(self.scenario.index, number, path))
                lines += failure_lines(at(row, self.parent.file, position), self.parent.plugin.origin)
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"
