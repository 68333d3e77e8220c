import hashlib
import os

import pytest

from harness.corpus.load import load_corpus
from tests.corpus.documents import NATIVE, changed
from tests.support import cli, write


def refusal(path):
    result = cli("check", path)
    assert result.exit_code == 2
    return result.stderr.removesuffix("\n")


def test_order_and_hash(tmp_path):
    names = ["B.yaml", "a-b.yml", "a/z.yaml", "b.yaml"]
    listing = ""
    for name in names:
        path = write(tmp_path, changed(NATIVE, "story", name), name)
        listing += f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {name}\n"
    for skipped in (".hidden.yaml", ".github/ci.yml", "notes.txt"):
        write(tmp_path, "not: [a corpus", skipped)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    corpus = load_corpus(tmp_path)
    assert [file.name for file in corpus.files] == [scenario.id for scenario in corpus.scenarios()] == names
    assert corpus.sha256 == hashlib.sha256(listing.encode()).hexdigest()
    assert corpus.missing_coverage == ["Nothing real."]


def test_hash_of_a_file_is_of_its_exact_bytes(tmp_path):
    data = NATIVE.encode("utf-16")
    assert load_corpus(write(tmp_path, data)).sha256 == hashlib.sha256(data).hexdigest()


def test_every_file_is_checked_and_ids_are_unique_across_them(tmp_path):
    write(tmp_path, NATIVE, "a.yaml")
    empty, again = write(tmp_path, "", "b.yaml"), write(tmp_path, NATIVE, "c.yaml")
    assert refusal(tmp_path).split("\n") == [
        f"{empty}:1:1: the file is empty",
        f'{again}:5:7: duplicate scenario id "story" (a.yaml already has it)',
    ]


def test_another_file_may_carry_a_required_tag(tmp_path):
    write(tmp_path, NATIVE + "requires: [bypass]", "a.yaml")
    write(tmp_path, changed(NATIVE, "story", "other") + "    coverage: [bypass]", "b.yaml")
    assert cli("check", tmp_path).stdout == "Valid: 2 files, 2 scenarios, 2 steps\n"


def test_empty_folder(tmp_path):
    assert refusal(tmp_path) == f"{tmp_path}:1:1: the folder has no *.yaml or *.yml file"


def test_missing_path(tmp_path):
    real, typo = write(tmp_path, NATIVE), tmp_path / "corpus.yml"
    assert refusal(typo) == f'{typo}:1:1: no such file or folder (did you mean "{real}"?)'


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (os.mkfifo, "not a regular file (move it out of the folder, or rename it)"),
        (lambda path: path.symlink_to("gone"), 'the link to "gone" leads nowhere'),
        (lambda path: path.symlink_to(path), "cannot be read: Too many levels of symbolic links"),
    ],
)
def test_member_that_is_no_file(tmp_path, make, problem):
    make(tmp_path / "odd.yaml")
    assert refusal(tmp_path) == f"{tmp_path / 'odd.yaml'}:1:1: {problem}"
