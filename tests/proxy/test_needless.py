"""`check` finds what does nothing, and `proxy` starts all the same."""

import pytest

from tests.proxy.world import proxy_file, running
from tests.support import cli

URL = {"url": "http://a.example"}
TO_A = {"to": ["a"]}


@pytest.mark.parametrize(
    ("backend", "more", "place", "words"),
    [
        ({"priority": 100}, {}, '"priority"', "does nothing"),
        ({"vendor": "x"}, {}, '"vendor"', "does nothing"),
        ({"quality": 1}, {}, '"quality"', "does nothing"),
        ({"weight": 2}, {}, '"weight"', "no equal"),
        ({}, {"tuning": {"switch_margin": 1}}, '"switch_margin"', "does nothing"),
        ({}, {"routes": {"claude-*": TO_A, "claude-?-[ab]*": TO_A}}, '"claude-?-[ab]*"', '"claude-*" comes first'),
        ({"models": {"gpt-*": ""}}, {"routes": {"claude-*": TO_A, "*": TO_A}}, '"claude-*"', "no backend"),
        ({"models": {"x*": "", "x1": "y"}}, {}, '"x1"', "comes first"),
        ({"models": {"x": "", "y": ""}}, {"routes": {"x": TO_A}}, '"y"', "no route"),
        ({}, {"routes": {"x": TO_A | {"fallback": ["a"]}}}, '"a"', "already"),
    ],
)
def test_check_finds_it_at_its_position(tmp_path, backend, more, place, words):
    path = proxy_file(tmp_path, {"a": URL | backend}, **more)
    result = cli("check", path)
    [problem] = result.stderr.splitlines()
    line, column = map(int, problem.split(":")[1:3])
    assert (result.exit_code, words in problem) == (2, True)
    assert path.read_text().splitlines()[line - 1][column - 1 :].startswith(place)


@pytest.mark.parametrize("patterns", [["a-1", "a-*", "*"], ["a?", "a*"], ["*-mini", "gpt-*"], ["[ab]", "?"]])
def test_a_route_that_some_model_reaches_is_no_finding(tmp_path, patterns):
    backends = {"a": URL | {"models": {"*": ""}, "weight": 0}}
    result = cli("check", proxy_file(tmp_path, backends, routes=dict.fromkeys(patterns, TO_A)))
    assert result.exit_code == 0, result.stderr


def test_the_proxy_says_so_and_starts(tmp_path):
    with running(proxy_file(tmp_path, {"a": URL | {"priority": 1}})) as process:
        process.terminate()
        assert "proxy.yaml:7:4: " in process.stderr.read()
