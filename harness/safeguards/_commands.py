"""Which shell commands are evidence about a model, and what they say."""

import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

_MAX_COMMAND_LENGTH = 10_000

# Each is matched against a whole simple command, once its wrappers are gone.
# Options are atomic groups: backtracking over which of them took a value would be exponential.
_CHECKS = re.compile(
    r"(?:py\.?test|unittest|tox|nox|mypy|pyright|flake8|pylint|tsc|eslint|jest|vitest|mocha|rspec|rubocop|phpunit"
    r"|ctest|ninja|golangci-lint|shellcheck)(?: .*)?"
    r"|ruff(?: (?!format|version|clean|rule|help).*| format .*--check.*)?"
    r"|g?make(?: (?!(?>-C \S+ |-\S+ )*(?:help|clean|install|run|serve|deploy|fmt|format)$).*)?"
    r"|cargo (?:\+\S+ )?(?:test|t|build|b|check|c|clippy|nextest)(?: .*)?"
    r"|(?:go|dotnet|swift|bazel|mix|deno) (?:test|build|vet|lint|check)(?: .*)?"
    r"|cmake --build(?: .*)?"
    r"|(?:just|task|rake|rails|mage|invoke|poe|sbt|mise run|composer(?: run)?|hatch) "
    r"(?:tests?|spec|check|lint|build|ci)(?:[ :_-].*)?"
    r"|(?:(?:ba|z)?sh |python[\d.]* )?(?:\S*/)?(?:run[_-]?)?(?:tests?|check|lint|build)\.(?:sh|py)(?: .*)?"
    r"|(?:(?:python[\d.]* )?(?:\S*/)?manage\.py|django-admin) (?:test|check)(?: .*)?"
    r"|(?:npm|pnpm|yarn|bun) (?>(?:--prefix|--filter|--cwd|--workspace|workspace|-[CFw]) [^-\s]\S* |-\S+ )*"
    r"(?:run(?:-script)? )?(?:t|test|build|lint|check|type-?check|tsc|eslint|jest|vitest)(?:[ :].*)?"
    r"|(?:mvnw?|gradlew?) (?:.*[ :])?(?:test|build|check|verify|compile|package)(?: .*)?",
    re.DOTALL,
)
_WRAPPER = re.compile(
    r"if|then|else|do|\{|env|time|sudo|nice(?: -n \S+)?|npx|bunx|uvx|timeout (?:-\S+ )*[\d.]+\w?"
    r"|(?:uv|poetry|pipenv|pdm|hatch|pipx) run|(?:npm|pnpm|yarn|bundle) exec"
    r"|(?:python[\d.]*|py) (?:-[WX] \w\S* |-[^m ]\S* )*-m|coverage run"
    r"|(?:--with|--extra|--group|--project|--directory|--python|--package) \S+|-\S+"
)
_MAX_WRAPPER_WORDS = 4
_ASSIGNMENT = re.compile(r"\w+=")
# An apostrophe in a comment would open a quote, and a redirection is no argument.
_NOT_WORDS = re.compile(r"^[ \t]*#.*|\\\n|(?<!\S)[\d&]?>>?(?:&\d| ?[\w./-]+)", re.MULTILINE)
_ONLY_ASKS = frozenset(("--version", "-V", "--help", "-h", "--collect-only"))

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FAILURE = re.compile(
    # A count. In `passed=5 failed=0` the 5 is not one, nor is the 2 in a test's name such as `test_it[2 failed]`.
    r"(?i:(?<![\w.\[])[1-9]\d* (?:(?:tests? )?(?:failed|failing|failures?)\b(?![:=] *\d)"
    r"|errors?(?=[,.;)]| in | generated| *\r?$)|remaining\)))"
    r"|(?i:\b(?:failed|failures|errors)[:=] *[1-9])"
    r"|^(?:--- )?FAIL(?:ED)?\b|\bBUILD FAIL|\berror TS\d|^error(?:\[E\d+\])?:"
    r"|^npm (?:ERR!|error )|^make(?:\[\d+\])?: \*\*\*|^\S+\.go:\d+:\d+: |^\S fail [1-9]",
    re.MULTILINE,
)


def is_check(command: str, patterns: Sequence[str] = ()) -> bool:
    """Whether any part of the command line runs tests, a build or a linter."""
    return any(_runs_a_check(words, patterns) for words in _simple_commands(command))


def verdict(exit_code: int, output: str) -> Literal["progress", "no_progress"]:
    """The output counts too, because a pipe hides the exit code."""
    return "no_progress" if exit_code or _FAILURE.search(_COLOUR.sub("", output)) else "progress"


def _simple_commands(command: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(_NOT_WORDS.sub(" ", command[:_MAX_COMMAND_LENGTH]), posix=True, punctuation_chars=";&|()<>\n")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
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


def _runs_a_check(words: list[str], patterns: Sequence[str]) -> bool:
    while words:
        if any(fnmatchcase(" ".join(words), pattern) for pattern in patterns):
            return True
        if _ASSIGNMENT.match(words[0]):
            words = words[1:]
            continue
        program = words[0] if words[0].startswith("-") else words[0].rpartition("/")[2]
        words = [program, *words[1:]]
        if program in ("bash", "sh", "zsh") and len(words) > 2 and words[1].endswith("c"):
            return is_check(words[2], patterns)
        sizes = range(_MAX_WRAPPER_WORDS, 0, -1)
        wrapper = next((size for size in sizes if _WRAPPER.fullmatch(" ".join(words[:size]))), 0)
        if not wrapper:
            return _ONLY_ASKS.isdisjoint(words) and _CHECKS.fullmatch(" ".join(words)) is not None
        words = words[wrapper:]
    return False
