"""A conversation's directory, from the paths that it mentions."""

import pytest

from harness.safeguards._directories import as_directory, infer_directory


@pytest.mark.parametrize(
    ("text", "directory"),
    [
        ("/srv/app/a.py", ""),
        ("/srv/app/a.py /srv/app/a.py", "srv/app"),
        ("/a.py /b.py", ""),
        ("/srv/app/a.py " * 4 + "/srv/lib/a.py", "srv/app"),
        ("/srv/app/a.py " * 79 + "/srv/lib/a.py " * 21, "srv"),
        ("See /srv/app. Then see /srv/app.", "srv/app"),
        ('File "/srv/app/a.py", line 3\n(/srv/app/b.py:7:1)', "srv/app"),
        (r'{"out": "ok\n/srv/app/a.py\n/srv/app/b.py"}', "srv/app"),
        ("/srv/app/Dockerfile " * 2, "srv/app"),
        ("/srv/app/.gitignore " * 2, "srv/app"),
        ("/srv/app/.venv " * 2, "srv/app/.venv"),
        ("/srv/profile " * 2, "srv/profile"),
        ("/srv/v1.2/ " * 2, "srv/v1.2"),
        ("/srv/app/../lib/a.py " * 2, "srv/lib"),
        (r"C:\Work\a.cs c:\\work\\b.cs", "c:/work"),
        ("https://example.com/a/b src/a/b ./a/b ~/a/b </a> and/or " * 2, ""),
    ],
    ids=lambda value: value[:30],
)
def test_inference(text, directory):
    assert "/".join(infer_directory([text])) == directory


def test_a_very_deep_path_needs_no_recursion():
    assert infer_directory(["/a" * 20_000] * 2) == ("a",) * 20_000


@pytest.mark.parametrize("path", ["", "/", ".", "srv/app", "~/app"])
def test_the_root_and_relative_paths_are_unknown(path):
    assert as_directory(path) == ()
