"""A corpus as pytest items: one for each scenario."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness._problems import InvalidInputError
from harness._text import counted, printable
from harness.corpus.load import load_corpus
from harness.corpus.model import CorpusFile, Scenario
from harness.corpus.yaml.positions import Positions
from harness.replay.controls import Controls
from harness.replay.grader import grade
from harness.replay.grading import Graded
from harness.replay.locate import at, possible_failures, value_path
from harness.replay.needs import unmet_needs
from harness.replay.runner import play
from harness.report.phrases import Origin
from harness.report.terminal import failure_lines
from harness.targets import Target, TargetError
from harness.targets._open import BUILT_IN, DEFAULT_TIMEOUT, TargetName, open_target


class CorpusPlugin:
    def __init__(self, config: pytest.Config) -> None:
        try:
            corpus = load_corpus(Path(config.getoption("routing_corpus")))
        except InvalidInputError as error:
            raise pytest.UsageError(f"the routing corpus is not valid:\n{error}") from None
        try:
            self._target_name = TargetName.parse(config.getoption("routing_target") or BUILT_IN)
        except ValueError as error:
            raise pytest.UsageError(f"the routing target is not valid: {error}") from None
        self._timeout = config.getoption("routing_timeout") or DEFAULT_TIMEOUT
        self._open: tuple[Target, Controls] | None = None
        self.origin = Origin(corpus.path, corpus.is_folder)
        self._files = {Path(os.path.abspath(file.path)): file for file in corpus.files}  # noqa: PTH100 - as pytest does
        self._named_by_hand = False
        self._skipped: list[bool] = []
        self._unobserved: Counter[str] = Counter()

    def replay(self, scenario: Scenario) -> list[Graded]:
        if self._open is None:
            target = open_target(self._target_name, self._timeout)
            self._open = target, Controls(target)
        target, controls = self._open
        if needs := unmet_needs(scenario, target.capabilities):
            pytest.skip(f"unsupported: it needs {', '.join(needs)}")
        graded = list(grade(scenario, play(scenario, target), target.capabilities.reports))
        return list(controls.checked(scenario, graded))

    def close_target(self) -> None:
        """The next scenario starts it anew."""
        if self._open:
            self._open[0].close()
        self._open = None

    def pytest_unconfigure(self) -> None:
        self.close_target()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Counted from reports, which also arrive from pytest-xdist's workers."""
        if report.when == "call" and "routing_scenario" in report.keywords:
            self._skipped.append(report.skipped)
            self._unobserved.update(str(name) for key, name in report.user_properties if key == "unobserved")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._graded_nothing and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for name, steps in sorted(self._unobserved.items()):
            terminalreporter.line(printable(f"routing-harness: unobserved: {name}, on {counted(steps, 'step')}"))
        if self._graded_nothing:
            terminalreporter.line("routing-harness: nothing was graded: the target supports no scenario", red=True)

    @property
    def _graded_nothing(self) -> bool:
        return bool(self._skipped) and all(self._skipped)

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
        self.keywords["routing_scenario"] = True

    def runtest(self) -> None:
        try:
            graded = self.parent.plugin.replay(self.scenario)
        except TargetError as error:
            self.parent.plugin.close_target()
            said = [str(error), *(f"  stderr: {line}" for line in error.stderr)]
            raise pytest.fail.Exception("\n".join(map(printable, said)), pytrace=False) from None
        lines = []
        for number, (row, path) in enumerate(graded):
            self.user_properties += [("unobserved", name) for name in row.unobserved]
            if row.failures:
                position = self.parent.positions.of(value_path(self.scenario.index, number, path))
                lines += failure_lines(at(row, self.parent.file, position), self.parent.plugin.origin)
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"
