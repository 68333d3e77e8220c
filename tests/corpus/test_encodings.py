import pytest

from harness.corpus.load import load_corpus
from tests.corpus.documents import NATIVE, changed
from tests.support import write

TEXT = changed(NATIVE, "id: story", "+\n  description: |\n    Caf\xe9\n    \U0001f600")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
)
def test_same_content_and_positions(tmp_path, problems, mark, encoding, newline):
    def saved(text):
        return (mark + text.replace("\n", newline)).encode(encoding)

    (scenario,) = load_corpus(write(tmp_path, saved(TEXT))).scenarios()
    assert scenario.description == "Caf\xe9\n\U0001f600\n"
    spoilt = changed(TEXT, "Hello", "\U0001f600, id: 1")
    assert problems(saved(spoilt)) == ["12:33: id must be a string, not 1 (quote it)"]


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"a: 1\r\nb: caf\xe9", "2:7: byte 0xE9 is not valid UTF-8 ("),
        ("\ufeffa:\n b".encode("utf-16-le") + b"c", "2:3: byte 0x63 is not valid UTF-16-LE ("),
        ("a: 1".encode("utf-16-be"), "1:1: the control character U+0000 is not allowed ("),
        ("a: 1".encode("utf-32"), "1:1: the control character U+0000 is not allowed ("),
    ],
)
def test_other_bytes(problems, data, problem):
    assert problems(data) == [problem + "save the file as UTF-8)"]
