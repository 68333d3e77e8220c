import os
import subprocess
import sys

import pytest

from harness.documents.builder import read_document
from tests.corpus.documents import NATIVE
from tests.support import write

EXPANSION = "aliases expand past the limit: over 1,000,000 nodes, and over 100 times what is written"
DEPTH = "nested deeper than the limit of 64 levels"


def messages(text):
    return [problem.message for problem in read_document(text.encode()).problems]


def nested(depth, inner=""):
    return "[" * depth + inner + "]" * depth


def aliased(nodes, times, padding=0):
    """A string that weighs `nodes`, its aliases, and another string that weighs `padding`."""
    return f"- &a {'x' * 64 * nodes}\n" + "- *a\n" * times + f"- {'y' * 64 * padding}\n" * bool(padding)


def chain(link, length):
    return "a0: &a0 {k: v}\n" + "".join(f"a{n}: &a{n} {link.format(f'*a{n - 1}', n)}\n" for n in range(1, length))


@pytest.mark.parametrize(
    ("inside", "past", "message"),
    [
        (nested(64), nested(65), DEPTH),
        (f"[&a {nested(32)}, {nested(31, '*a')}]", f"[&a {nested(32)}, {nested(32, '*a')}]", DEPTH),
        (aliased(1000, 1000), aliased(1000, 1001), EXPANSION),
        # 2,000,000 nodes, against the list, the string, the aliases and the padding: 20,000 nodes.
        (aliased(2000, 1000, 16999), aliased(2000, 1000, 16998), EXPANSION),
    ],
    ids=["depth", "depth through an alias", "a million nodes", "a hundred times"],
)
def test_both_sides_of_a_limit(inside, past, message):
    assert (messages(inside), messages(past)) == ([], [message])


def test_aliased_mistakes_are_not_listed_without_end(problems):
    found = problems(NATIVE + "- {id: many, steps: [&step 1" + ", *step" * 2000 + "]}")
    assert len(found) == 1001
    assert found[-1] == "12:7017: stopped checking after 1000 problems"


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_refused_within_a_gigabyte(tmp_path):
    cases = {
        "deep": ("- " * 1_000_000, f"1:129: {DEPTH}"),
        "doubling-lists": (chain("[{0}, {0}]", 40), f"18:18: {EXPANSION}"),
        "doubling-merges": (chain("{{<<: [{0}, {0}]}}", 40), f"18:17: {EXPANSION}"),
        "growing-merges": (chain("{{<<: {0}, k{1}: v}}", 50_000), f"708:18: {EXPANSION}"),
        "long-string": (aliased(100_000, 10_000), f"12:3: {EXPANSION}"),
        "oversized": ("", "1:1: the file is over the limit of 256 MiB (split it)"),
        "wide": ("- &a [" + "x," * 9999 + "]\n" + "- *a\n" * 10_000, f"102:3: {EXPANSION}"),
    }
    for name, (text, _) in cases.items():
        write(tmp_path, text, f"{name}.yaml")
    os.truncate(tmp_path / "oversized.yaml", 256 * 2**20 + 1)
    command = ["sh", "-c", 'ulimit -v 1000000 && exec "$@"', "sh", sys.executable, "-m", "harness", "check", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.stderr.splitlines() == [f"{tmp_path / name}.yaml:{problem}" for name, (_, problem) in cases.items()]
    assert result.returncode == 2
