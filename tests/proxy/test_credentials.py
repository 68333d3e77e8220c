"""A backend's credentials are found at the start, renewed off the event loop, and shown to nobody else."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from aiohttp import web

from harness.support.addresses import proxy_for
from tests.proxy.clouds import EVENTS, MESSAGE, VERTEX_PATH, aws_error, chunk, event_stream, exception
from tests.proxy.world import ANSWER, HELLO, proxy_file, soon
from tests.support import write

CHAT = "/v1/chat/completions"
TO_EAST = {"x-routing-proposal": "east"}


def command(folder, script):
    """It counts its runs, and the script has their number as `run`."""
    counts = "import pathlib; runs = pathlib.Path('runs'); runs.open('a').write('x'); run = len(runs.read_text())\n"
    return [sys.executable, str(write(folder, counts + script, "token.py"))]


def runs(folder):
    return len((folder / "runs").read_text())


def bearers(world):
    return [seen.headers["authorization"].removeprefix("Bearer ") for seen in world.seen]


def takes_only(key):
    def answer(request):
        is_right = request.headers["authorization"] == f"Bearer {key}"
        return web.json_response(
            ANSWER if is_right else {"error": {"message": "Who?"}}, status=200 if is_right else 401
        )

    return answer


@pytest.mark.parametrize(
    "written",
    [
        "first-key",
        "first-key\r\n",
        "\ufefffirst-key\n\n",
        "Bearer first-key",
        '"first-key"',
        '{"access_token": "first-key"}',
    ],
)
def test_a_key_file_is_read_as_people_save_it_and_again_when_its_key_is_refused(world, written):
    path = write(world.folder, written, "key.txt")
    client = world.proxy(world.scripted("east", takes_only("second-key"), key_file="key.txt"))
    path.write_text("second-key")
    assert (client.post(CHAT, json=HELLO).status_code, bearers(world)) == (200, ["first-key", "second-key"])


@pytest.mark.parametrize("written", ['API_KEY="made-up"', "KEY=made-up", '{"token": {"a": "made-up"}}', "Log in first"])
@pytest.mark.parametrize("source", [{"key_file": "key.txt"}, {"key_command": "cat key.txt"}])
def test_what_is_plainly_no_key_stops_the_start(world, written, source):
    write(world.folder, written, "key.txt")
    with pytest.raises(OSError, match=r"must hold nothing but the key, or JSON with an access_token$"):
        world.proxy(world.scripted("east", **source))


@pytest.mark.parametrize(
    ("name", "words", "sends"),
    [
        ("AccessDeniedException", "Bearer Token has expired", 2),
        ("UnrecognizedClientException", "Who?", 2),
        ("AccessDeniedException", "You may not use this model.", 1),
    ],
)
def test_a_403_of_aws_renews_a_token_if_it_is_about_the_token(world, name, words, sends):
    key_command = command(world.folder, "print(f'token-number-{run}')")
    client = world.proxy(
        world.scripted("east", aws_error(403, name, words), platform="bedrock", key_command=key_command)
    )
    client.post("/v1/messages", json=HELLO)
    assert len(set(bearers(world))) == sends


def test_bedrock_takes_the_key_that_its_sdks_read_from_the_environment(world, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up-bearer")
    world.proxy(world.scripted("east", MESSAGE, platform="bedrock", aws_region="eu-west-1")).post(
        "/v1/messages", json=HELLO
    )
    assert bearers(world) == ["made-up-bearer"]


def test_a_command_s_token_is_kept_until_it_is_refused(world):
    key_command = command(world.folder, "print(f'token-number-{run}')")
    client = world.proxy(world.scripted("east", takes_only("token-number-2"), key_command=key_command))
    assert [client.post(CHAT, json=HELLO).status_code for _ in range(3)] == [200] * 3
    assert (runs(world.folder), bearers(world)) == (2, ["token-number-1", *["token-number-2"] * 3])


def test_a_key_that_is_refused_and_has_not_changed_is_sent_once(world):
    client = world.proxy(world.scripted("east", takes_only("another"), key_command="echo the-same-token"))
    assert (client.post(CHAT, json=HELLO).status_code, len(world.seen)) == (502, 1)


JWT = """\
import base64, json, time
claims = base64.urlsafe_b64encode(json.dumps({'exp': time.time() + LIFE}).encode()).decode().rstrip('=')
print(f'header{run}.{claims}.signature')"""
AZURE = """\
import json, time
print(json.dumps({'accessToken': f'token-{run}', 'expires_on': int(time.time()) + LIFE}, indent=2))"""
OAUTH = "import json; print(json.dumps({'access_token': f'token-{run}', 'expires_in': LIFE}))"


@pytest.mark.parametrize("script", [JWT, AZURE, OAUTH], ids=["jwt", "azure", "oauth"])
def test_a_command_s_token_is_not_sent_once_it_has_expired(world, script):
    key_command = command(world.folder, script.replace("LIFE", "(-5 if run == 1 else 3600)"))
    client = world.proxy(world.scripted("east", key_command=key_command))
    assert [client.post(CHAT, json=HELLO).status_code for _ in range(2)] == [200, 200]
    assert (runs(world.folder), len(set(bearers(world)))) == (2, 1)


def test_a_token_that_is_about_to_expire_is_used_while_the_next_is_fetched(world, monkeypatch):
    key_command = command(world.folder, OAUTH.replace("LIFE", "3600"))
    client = world.proxy(world.scripted("east", key_command=key_command))
    monkeypatch.setattr("harness.proxy.credentials.time", SimpleNamespace(time=lambda: time.time() + 3400))
    soon(lambda: client.post(CHAT, json=HELLO) and bearers(world)[-1] != "token-1")
    assert bearers(world)[0] == "token-1"


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ("print('made-up-secret'); sys.exit('made-up-secret')", "its key_command exited with status 1"),
        ("pathlib.Path('pid').write_text(str(os.getpid())); time.sleep(600)", "its key_command did not end within"),
    ],
)
def test_a_refresh_that_fails_or_hangs_counts_against_its_backend(world, monkeypatch, later, said):
    script = f"import os, sys, time\nif run > 1:\n    {later}\n{OAUTH.replace('LIFE', '-5')}"
    backends = world.scripted("east", key_command=command(world.folder, script)) | world.scripted("west")
    client = world.proxy(backends)
    monkeypatch.setattr("harness.proxy.credentials.FETCH_SECONDS", 3)
    got = client.post(CHAT, json=HELLO, headers=TO_EAST)
    assert (got.status_code, [seen.backend for seen in world.seen]) == (200, ["west"])
    assert soon(lambda: world.log)[0]["failures"] == [{"backend": "east", "kind": "down", "cause": "CredentialsError"}]
    assert world.problems[0].decode().startswith(f"routing-harness: the backend east cannot be asked: {said}")
    assert b"made-up" not in b"".join(world.problems)
    assert not any(psutil.pid_exists(int(path.read_text())) for path in world.folder.glob("pid"))


class MadeUpGoogle:
    """Stands for what google-auth would find."""

    quota_project_id = "billed"
    expiry = None

    def __init__(self, refresh):
        self.token, self._refresh = None, refresh

    def refresh(self, request):
        self.token = self._refresh()


def test_a_refresh_that_hangs_holds_up_no_other_backend_and_is_shared(world, monkeypatch):
    refreshes, release = [], []

    def refresh():
        refreshes.append(1)
        soon(lambda: release)
        return "made-up-google-token"

    monkeypatch.setattr("google.auth.default", lambda scopes: (MadeUpGoogle(refresh), "acme"))
    backends = world.scripted("east", MESSAGE, platform="vertex") | world.scripted("west", MESSAGE)
    backends["east"]["url"] += VERTEX_PATH
    client = world.proxy(backends)
    with ThreadPoolExecutor(3) as threads:
        waiting = [threads.submit(client.post, "/v1/messages", json=HELLO, headers=TO_EAST) for _ in range(3)]
        soon(lambda: refreshes)
        assert client.post("/v1/messages", json=HELLO, headers={"x-routing-proposal": "west"}).status_code == 200
        release.append(1)
    assert ([one.result().headers["x-routing-backend"] for one in waiting], refreshes) == (["east"] * 3, [1])
    sent = world.seen[-1].headers
    assert (sent["authorization"], sent["x-goog-user-project"]) == ("Bearer made-up-google-token", "billed")


def test_google_auth_refreshes_a_user_s_made_up_login(world, monkeypatch):
    from google.oauth2.credentials import Credentials

    issuer = world.scripted("issuer", {"access_token": "made-up-google-token", "expires_in": 3600})["issuer"]["url"]
    login = Credentials(None, refresh_token="made-up", client_id="a", client_secret="b", token_uri=issuer)
    monkeypatch.setattr("google.auth.default", lambda scopes: (login, "acme"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    backends = world.scripted("east", MESSAGE, platform="vertex")
    backends["east"]["url"] += VERTEX_PATH
    client = world.proxy(backends)
    assert [client.post("/v1/messages", json=HELLO).status_code for _ in range(2)] == [200, 200]
    assert [seen.backend for seen in world.seen] == ["issuer", "east", "east"]
    assert world.seen[-1].headers["authorization"] == "Bearer made-up-google-token"


def test_missing_credentials_stop_the_start_by_each_backend_s_name(world, monkeypatch):
    from google.auth.exceptions import DefaultCredentialsError

    def find_none(scopes):
        raise DefaultCredentialsError("made-up-secret")

    monkeypatch.setattr("google.auth.default", find_none)
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda _: None)
    url = "http://127.0.0.1:9"
    backends = {
        "aws": {"url": url, "platform": "bedrock", "aws_region": "eu-west-1"},
        "google": {"url": url + VERTEX_PATH, "platform": "vertex"},
        "filed": {"url": url, "key_file": "made-up-secret"},
        "empty": {"url": url, "key_command": ["true"]},
        "absent": {"url": url, "key_command": ["no-such-program", "made-up-secret"]},
    }
    with pytest.raises(OSError, match="has no credentials") as raised:
        world.proxy(backends)
    assert [name for name in backends if f"the backend {name} has no credentials" not in str(raised.value)] == []
    assert "made-up" not in str(raised.value)


def echo(request):
    said = f"Bad: {request.raw_path} {list(request.headers.values())}"
    return web.json_response({"error": {"message": said}}, status=400, headers={"x-echo": request.raw_path})


def test_no_credential_reaches_a_log_an_error_or_another_backend(world):
    own = {
        "headers": {"x-front": "Front made-up-header"},
        "query": {"door": "made-up/query", "api-version": "2024-10-21"},
    }
    client = world.proxy(world.scripted("east", echo, key_command="echo made-up-token", **own) | world.scripted("west"))
    got = client.post(CHAT, json=HELLO, headers=TO_EAST)
    client.post(CHAT, json=HELLO, headers={"x-routing-proposal": "west"})
    soon(lambda: len(world.log) == 2)
    assert ("made-up" in repr(world.seen[0]), got.status_code, "2024-10-21" in got.text) == (True, 400, True)
    assert "made-up" not in repr([got.text, dict(got.headers), world.log, world.problems, world.seen[1]])


@pytest.mark.parametrize(
    "settings",
    [
        {"headers": {"x-team": "payments-service-production"}},
        {"headers": {"x-project-key": "payments-service-production"}},
        {"headers": {"accept": "application/json"}},
        {"key_command": "echo lm-studio"},
    ],
)
def test_an_answer_keeps_words_that_a_setting_also_has(world, settings):
    words = "Run lm-studio for payments-service-production."
    answer = {"choices": [{"message": {"content": words}, "finish_reason": "stop"}], "error": None}
    got = world.proxy(world.scripted("east", answer, **settings)).post(CHAT, json=HELLO)
    assert (got.json(), got.headers["content-type"][:16]) == (answer, "application/json")


def test_a_success_shows_no_credential(world):
    def answer(request):
        key = request.headers["authorization"]
        return web.json_response(
            ANSWER | {"debug": key}, headers={"content-location": request.raw_path, "x-debug": key}
        )

    own = {"key_command": "echo made-up-token-of-some-length", "query": {"sig": "made-up-query"}}
    got = world.proxy(world.scripted("east", answer, **own)).post(CHAT, json=HELLO)
    assert (got.status_code, got.headers["x-debug"]) == (200, "Bearer [hidden]")
    assert "made-up" not in repr([got.text, dict(got.headers)])


@pytest.mark.parametrize("quoted", ["made/up+key", r"made\/up+key", r"made/up\u002Bkey", "made%2Fup%2Bkey"])
def test_a_key_is_hidden_however_an_error_escapes_it(world, quoted):
    def answer(_):
        return web.Response(status=400, text='{"error": {"message": "' + quoted + '"}}')

    got = world.proxy(world.scripted("east", answer, key_command="echo Bearer made/up+key")).post(CHAT, json=HELLO)
    assert got.json() == {"error": {"message": "[hidden]"}}


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (aws_error(403, "InvalidSignatureException", "The canonical string has made-up-session-token."), 502),
        (aws_error(403, "AccessDeniedException", "AKIDMADEUPFORTESTS and made-up-session-token may not."), 403),
        (
            event_stream(*map(chunk, EVENTS[:3]), 0.05, exception("internalServerException", "made-up-session-token")),
            200,
        ),
    ],
)
def test_aws_s_errors_show_no_part_of_the_credentials(world, monkeypatch, answer, status):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDMADEUPFORTESTS")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret-of-aws")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "made-up-session-token")
    client = world.proxy(world.scripted("east", answer, platform="bedrock", aws_region="eu-west-1"))
    got = client.post("/v1/messages", json=HELLO | {"stream": True})
    assert (got.status_code, world.seen[0].headers["x-amz-security-token"]) == (status, "made-up-session-token")
    assert "made" not in got.text.lower()


WITHOUT_THE_EXTRA = "import sys; sys.modules.update(botocore=None, google=None); from harness.cli import main; main()"


def test_without_the_extra_only_a_backend_that_needs_it_stops_the_start(tmp_path):
    def first_line(backend):
        words = [sys.executable, "-c", WITHOUT_THE_EXTRA, "proxy", proxy_file(tmp_path, {"east": backend})]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(words, env=os.environ | {"KEY": "made-up"}, **options) as process:
            line = process.stdout.readline()
            process.kill()
        return line

    vertex = {"url": f"http://127.0.0.1:9{VERTEX_PATH}", "platform": "vertex"}
    assert first_line(vertex | {"key_env": "KEY"}).startswith("Ready: ")
    assert "with its cloud extra" in first_line(vertex)


@pytest.mark.parametrize(
    ("variables", "proxy"),
    [
        ({"ALL_PROXY": "http://gate.example:3128"}, "http://gate.example:3128"),
        ({"HTTPS_PROXY": "gate.example:3128", "ALL_PROXY": "http://other.example"}, "http://gate.example:3128"),
        ({"ALL_PROXY": "socks5://gate.example", "NO_PROXY": "east.example"}, None),
        ({"ALL_PROXY": "socks5://me:made-up@gate.example"}, OSError),
    ],
)
def test_a_forward_proxy_is_found_as_the_sdks_find_it(monkeypatch, variables, proxy):
    monkeypatch.setattr(os, "environ", variables)
    if proxy is OSError:
        with pytest.raises(OSError, match=r"^the forward proxy for east\.example is no HTTP proxy: [^@]*$"):
            proxy_for("https://east.example")
    else:
        assert proxy_for("https://east.example") == proxy


def test_a_reload_keeps_a_key_whose_command_hangs_and_takes_no_new_command_that_does(world, monkeypatch):
    script = "import time\nif run > 1:\n    time.sleep(60)\nprint('made-up-token')"
    backends = world.scripted("east", takes_only("made-up-token"), key_command=command(world.folder, script))
    client = world.proxy(backends)
    monkeypatch.setattr("harness.proxy.credentials.FETCH_SECONDS", 1)
    assert "nothing has changed" not in world.reload(backends)
    assert client.post(CHAT, json=HELLO).status_code == 200
    changed = {"east": backends["east"] | {"key_command": "sleep 60"}}
    assert "nothing has changed:\nthe backend east has no credentials" in world.reload(changed)
    assert client.post(CHAT, json=HELLO).status_code == 200


def test_a_reload_keeps_a_clouds_token_while_no_new_one_comes(world, monkeypatch):
    tokens = ["made-up-google-token"]
    monkeypatch.setattr("google.auth.default", lambda scopes: (MadeUpGoogle(tokens.pop), "acme"))
    backends = world.scripted("east", MESSAGE, platform="vertex")
    backends["east"]["url"] += VERTEX_PATH
    client = world.proxy(backends)
    for _ in range(2):
        assert client.post("/v1/messages", json=HELLO).status_code == 200
        monkeypatch.setattr("harness.proxy.credentials.FETCH_SECONDS", 1)
        world.reload(backends)
        monkeypatch.setattr("google.auth.default", lambda scopes: time.sleep(3))
    assert client.post("/v1/messages", json=HELLO).status_code == 200
