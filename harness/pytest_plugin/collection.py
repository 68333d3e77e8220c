"""A corpus as pytest items: one for each scenario."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from harness.corpus.load import load_corpus
from harness.corpus.model import CorpusFile, Scenario
from harness.documents.positions import Positions
from harness.pytest_plugin.router import Router, described
from harness.replay.grader import Graded
from harness.replay.locate import at, possible_failures, value_path
from harness.report.findings import findings_of
from harness.report.known_failures import Listing, read_known_failures
from harness.report.phrases import CorpusLocation, incomplete, occurs_no_more, passes_now
from harness.report.rows import causes_in
from harness.report.terminal import failure_lines, finding_lines
from harness.support.problems import InvalidInputError
from harness.support.text import counted, printable
from harness.targets import TargetError


class CorpusPlugin:
    def __init__(self, config: pytest.Config) -> None:
        try:
            corpus = load_corpus(Path(config.getoption("routing_corpus")))
        except InvalidInputError as error:
            raise pytest.UsageError(f"the routing corpus is not valid:\n{error}") from None
        try:
            listing = config.getoption("routing_known_failures")
            self.known_failures = read_known_failures(Path(listing), corpus) if listing else Listing()
        except InvalidInputError as error:
            raise pytest.UsageError(f"the known failures are not valid:\n{error}") from None
        self.router = Router(config)
        target = self.router.name
        self.corpus_location = CorpusLocation(corpus.path, corpus.is_folder, target.options(), target.file)
        self._files = {Path(os.path.abspath(file.path)): file for file in corpus.files}  # noqa: PTH100 - as pytest does
        self._named_by_hand = False
        self._scenarios = 0
        self._noted: defaultdict[str, list[str]] = defaultdict(list)
        """What the scenarios have put in their `user_properties`, by key."""

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        """Closes the target in the last test. That can fail, and only a test's report leaves a pytest-xdist worker."""
        try:
            if nextitem is None:
                self.router.close()
        except TargetError as error:
            raise pytest.fail.Exception(described(error), pytrace=False) from None

    def pytest_unconfigure(self) -> None:
        """Closes the target of a run that was cut short. Such a run has failed already, so an error is dropped."""
        with suppress(TargetError):
            self.router.close()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Counts the scenarios from their reports, since those also arrive from pytest-xdist's workers."""
        if report.when == "call" and "routing_scenario" in report.keywords:
            self._scenarios += 1
            for key, text in report.user_properties:
                self._noted[key].append(str(text))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._alarms() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        for kind in ("unsupported", "not exercised"):
            for text in sorted(self._noted[kind]):
                terminalreporter.line(printable(f"routing-harness: {kind}: {text}"))
        for name, steps in sorted(Counter(self._noted["unobserved"]).items()):
            terminalreporter.line(printable(f"routing-harness: unobserved: {name}, on {counted(steps, 'step')}"))
        for text in self._alarms():
            terminalreporter.line(printable(f"routing-harness: {text}"), red=True)

    def _alarms(self) -> list[str]:
        """Why the run fails as a whole."""
        noted = self._noted
        if noted["not judged"]:
            return [incomplete(reason) for reason in sorted(set(noted["not judged"]))]
        without_a_verdict = len(noted["unsupported"]) + len(noted["not exercised"])
        if self._scenarios and self._scenarios == without_a_verdict:
            why = "no scenario has a verdict" if noted["not exercised"] else "the target supports no scenario"
            return [f"nothing was graded: {why}"]
        # A cause may lie in a scenario that this run has not played.
        is_whole = self._scenarios == sum(len(file.scenarios) for file in self._files.values()) and not noted["stopped"]
        return list(map(occurs_no_more, self.known_failures.causes_gone(noted["cause"]))) if is_whole else []

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Lets a failure's node id be run on its own."""
        if file_path not in self._files or not parent.session.isinitpath(file_path):
            return None
        self._named_by_hand = True
        return self._collector(parent, file_path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, session: pytest.Session, items: list[pytest.Item]) -> None:
        """Runs before `-k` selects, and finds a corpus that lies outside the test paths."""
        if self._named_by_hand:
            return
        for path in self._files:
            items += session.genitems(self._collector(session, path))

    def _collector(self, parent: pytest.Collector, path: Path) -> "ScenarioFile":
        file = self._files[path]
        root = parent.config.rootpath
        nodeid = path.relative_to(root).as_posix() if path.is_relative_to(root) else file.name
        return ScenarioFile.from_parent(parent, path=path, nodeid=printable(nodeid), file=file, plugin=self)


class ScenarioFile(pytest.File):
    def __init__(self, *, file: CorpusFile, plugin: CorpusPlugin, **options: Any) -> None:
        super().__init__(**options)
        self.file = file
        self.plugin = plugin

    @cached_property
    def positions(self) -> Positions:
        """The position of every possible failure, so that many failures cost one more parse and not one each."""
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
        plugin = self.parent.plugin
        listing = plugin.known_failures
        location = plugin.corpus_location
        lines = []
        graded = self._graded(plugin.router)
        for number, result in enumerate(graded):
            row = result.row
            self.user_properties += [("unobserved", name) for name in row.unobserved]
            self.user_properties += [("cause", cause) for cause in causes_in(row)]
            if not row.failures:
                if row.name in listing.steps:
                    lines.append(printable(passes_now(row.name)))
            elif not listing.excuses(row):
                position = self.parent.positions.of(value_path(self.scenario.index, number, result.path))
                row = at(row, self.parent.file, position)
                if result.stories:
                    findings = findings_of([row], {row.name: result.stories}, location, listing.causes)
                    lines += finding_lines(findings, location)
                else:
                    lines += failure_lines(row, location)
        if lines:
            pytest.fail("\n".join(lines), pytrace=False)
        if known := [row.step for row, *_ in graded if row.failures]:
            pytest.xfail(printable(f"known failures: {', '.join(known)}"))

    def _graded(self, router: Router) -> list[Graded]:
        try:
            if needs := ", ".join(router.unmet_needs(self.scenario)):
                self.user_properties.append(("unsupported", f"{self.name}, which needs {needs}"))
                raise pytest.skip.Exception(f"unsupported: it needs {needs}", _use_item_location=True)
            if isinstance(result := router.replay(self.scenario), list):
                return result
            if result.kind == "not judged":
                self.user_properties.append((result.kind, result.reason))
                pytest.fail(printable(incomplete(result.reason)), pytrace=False)
            self.user_properties.append((result.kind, f"{self.name}, since {result.reason}"))
            raise pytest.skip.Exception(f"{result.kind}: {result.reason}", _use_item_location=True)
        except TargetError as error:
            self.user_properties.append(("stopped", self.name))
            raise pytest.fail.Exception(described(error), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"
