"""Small builders that tests share."""

import json

from click.testing import CliRunner

from harness.cli import main

HEADER = """\
schema_version: routing-harness.v1
missing_coverage: [No model is called.]
models:
  small: {vendor: acme, quality: 0.2}
  large: {vendor: acme, quality: 0.9}
"""

TOOL_LOOP = (
    HEADER
    + """\
scenarios:
  - id: loop
    steps:
      - id: start
        append_messages: [{role: user, text: Rename the module.}]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        append_messages:
          - {role: assistant, text: git mv, tool_call_id: c1}
          - {role: tool, text: moved, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked, hard_locked: true}
      - id: release
        append_messages: [{role: assistant, text: Renamed.}, {role: user, text: Now redesign it.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
"""
)


def cli(*arguments, env=None):
    """Runs the command in this process. An exception that escapes fails the test."""
    environment = {"GITHUB_ACTIONS": None, **(env or {})}
    return CliRunner().invoke(main, [str(argument) for argument in arguments], env=environment, catch_exceptions=False)


def write(folder, text, name="corpus.yaml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def run(corpus, folder, *options):
    """The result of `run`, and its report."""
    report = folder / "report.json"
    result = cli("run", corpus, "--report", report, *options)
    return result, json.loads(report.read_bytes()) if report.exists() else None
