from harness.policy import Identity, read_headers


def test_the_default_names_ignore_case():
    headers = {"X-Session-Id": " s ", "x-conversation-id": "c", "X-AGENT-ID": "a", "x-other": "o"}
    assert read_headers(headers) == Identity(session="s", conversation="c", agent="a")


def test_the_first_name_that_is_not_blank_wins():
    headers = {"a": " ", "c": "third", "b": "second", "x-agent-id": "ignored"}
    assert read_headers(headers, session=["A", "B", "C"], agent="d") == Identity(session="second")
