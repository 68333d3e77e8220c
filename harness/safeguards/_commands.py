"""Which shell commands are evidence about a model, and what they say."""

import re
import shlex
from collections.abc import Iterator
from typing import Literal

_LONGEST_COMMAND = 10_000

# Each is matched against a whole simple command, once its wrappers are gone.
_CHECKS = re.compile(
    r"(?:py\.?test|unittest|tox|nox|mypy|pyright|flake8|pylint|tsc|eslint|jest|vitest|mocha|rspec|rubocop|phpunit"
    r"|ctest|ninja|golangci-lint|shellcheck)(?: .*)?"
    r"|ruff(?: (?!format|version|clean|rule|help).*| format .*--check.*)?"
    r"|g?make(?: (?!(?:help|clean)$).*)?"
    r"|cargo (?:\+\S+ )?(?:test|t|build|b|check|c|clippy|nextest)(?: .*)?"
    r"|(?:go|dotnet|swift|bazel|mix|deno) (?:test|build|vet|lint|check)(?: .*)?"
    r"|cmake --build(?: .*)?"
    r"|(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(?:t|test|build|lint|check|typecheck)(?:[ :].*)?"
    r"|(?:mvnw?|gradlew?) (?:.*[ :])?(?:test|build|check|verify|compile|package)(?: .*)?",
    re.DOTALL,
)
_WRAPPER = re.compile(
    r"\w+=\S*|env|time|sudo|nice|npx|bunx|uvx|timeout (?:-\S+ )*[\d.]+\w?"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pipx) run|(?:npm|pnpm|yarn|bundle) exec|(?:python[\d.]*|py) (?:-[^m ]\S* )*-m"
    r"|(?:--with|--extra|--group|--project|--directory|--python|--package) \S+|-\S+"
)
_LONGEST_WRAPPER = 4
_ONLY_ASKS = frozenset(("--version", "-V", "--help", "-h", "--collect-only"))

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FAILURE = re.compile(
    r"(?i:(?<![\w.])[1-9]\d* (?:(?:tests? )?(?:failed|failing|failures?)\b|errors?(?=[,.;)]| in | generated| *\r?$)))"
    r"|(?i:\b(?:failed|failures|errors)[:=] *[1-9])"
    r"|^(?:--- )?FAIL(?:ED)?\b|\bBUILD FAIL|\berror TS\d|^error(?:\[E\d+\])?:",
    re.MULTILINE,
)


def is_check(command: str) -> bool:
    """Whether any part of the command line runs tests, a build or a linter."""
    return any(_runs_a_check(words) for words in _simple_commands(command))


def verdict(exit_code: int, output: str) -> Literal["progress", "no_progress"]:
    """The output counts too, because a pipe hides the exit code."""
    return "no_progress" if exit_code or _FAILURE.search(_COLOUR.sub("", output)) else "progress"


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(command[:_LONGEST_COMMAND].replace("\\\n", " "), posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word == "<<":
                break  # What follows a here-document's mark is text.
            if word and not word.strip(";&|()\n"):
                yield words
                words = []
            else:
                words.append(word)
    except ValueError:
        return
    yield words


def _runs_a_check(words: list[str]) -> bool:
    while words:
        program = words[0] if "=" in words[0] else words[0].rpartition("/")[2]
        words = [program, *words[1:]]
        if program in ("bash", "sh", "zsh") and len(words) > 2 and words[1].endswith("c"):
            return is_check(words[2])
        sizes = range(_LONGEST_WRAPPER, 0, -1)
        wrapper = next((size for size in sizes if _WRAPPER.fullmatch(" ".join(words[:size]))), 0)
        if not wrapper:
            return _ONLY_ASKS.isdisjoint(words) and _CHECKS.fullmatch(" ".join(words)) is not None
        words = words[wrapper:]
    return False
