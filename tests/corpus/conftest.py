import pytest

from harness.corpus.load import load_corpus
from harness.support.problems import InvalidInputError
from tests.support import write


@pytest.fixture
def problems(tmp_path):
    """The lines that loading a text prints, less the path. A valid text has none."""

    def of(text):
        path = write(tmp_path, text)
        try:
            load_corpus(path)
        except InvalidInputError as error:
            return [line.removeprefix(f"{path}:") for line in str(error).split("\n")]
        return []

    return of
