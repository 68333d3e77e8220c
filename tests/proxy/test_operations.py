"""The files that the page on running the proxy hands out."""

import asyncio
import re
import shutil
import signal
import ssl
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml
from aiohttp import web

from harness.targets.gateway.process import started
from tests.proxy.world import HELLO, LAST, MESSAGES, WORD, Agent, client_of, running
from tests.support import cli, free_port, require_tool, write

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs/examples/operations"
TEAM = {"x-routing-key": "made-up-key-of-team-a"}
NGINX = """
user root; # Or its workers could not keep a large body in the test's folder. Other users get a warning.
daemon off; pid nginx.pid; error_log errors.log; events {{}}
http {{
  access_log access.log;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  {site}
}}
"""


def replica(stack, folder, backends, store):
    (folder / "keys").mkdir(parents=True)
    for name in ("east", "west", "team-a"):
        write(folder, f"made-up-key-of-{name}\n", f"keys/{name}")
    file = yaml.safe_load((EXAMPLES / "proxy.yaml").read_text()) | {"port": 0}
    for name, backend in file["backends"].items():
        backend |= backends[name]
    return stack.enter_context(running(write(folder, yaml.safe_dump(file), "proxy.yaml"), STORE=store))


@pytest.fixture
def deploy(tmp_path, own_redis):
    """Starts two replicas of the example's file on Redis, behind the example's nginx."""
    require_tool("nginx")
    require_tool("openssl")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout key.pem -out certificate.pem"
    subprocess.run(["openssl", *request.split(), *files.split()], cwd=tmp_path, check=True, capture_output=True)

    def start(backends):
        replicas = [replica(stack, tmp_path / name, backends, own_redis.patient_url) for name in "ab"]
        port, site = free_port(), (EXAMPLES / "nginx.conf").read_text()
        addresses = iter(one.url.removeprefix("http://") for one in replicas)
        site = re.sub(r"127\.0\.0\.1:\d+", lambda _: next(addresses), site).replace(" 443 ", f" 127.0.0.1:{port} ")
        site = re.sub("/etc/routing-proxy/tls|/var/log/nginx", str(tmp_path), site)
        config = write(tmp_path, NGINX.format(site=site), "nginx.conf")
        command = ["nginx", "-p", str(tmp_path), "-c", str(config), "-e", "stderr"]
        stack.enter_context(started(command, tmp_path, ("127.0.0.1", port), 60))
        trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        client = httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, headers=TEAM, trust_env=False)
        client.timeout = 30
        return SimpleNamespace(replicas=replicas, client=stack.enter_context(client))

    with ExitStack() as stack:
        yield start


def test_a_loop_goes_on_through_nginx_while_a_replica_dies(world, deploy, tmp_path):
    site, agent = deploy(world.emulators()), Agent(MESSAGES, stream=True)
    assert agent.ask(site.client, to="west").status_code == 200
    site.replicas[0].kill()
    assert agent.ask(site.client, to="east").headers["x-routing-backend"] == "west"
    assert agent.ask(site.client, to="east").headers["x-routing-backend"] == "east"
    for _ in site.replicas:
        site.client.get("/v1beta/models?key=made-up-key-of-team-a")
    assert [path for path in tmp_path.glob("*.log") if "made-up-key" in path.read_text()] == []


def test_a_stream_is_neither_held_back_nor_cut_while_its_replica_stops(world, deploy):
    may_end = asyncio.Event()

    async def answer(request):
        await (response := web.StreamResponse(headers={"content-type": "text/event-stream"})).prepare(request)
        await response.write(WORD)
        if "x-slow" in request.headers:
            await may_end.wait()
        await response.write(LAST)
        return response

    site = deploy(world.scripted("east", answer) | world.scripted("west", answer))
    turn = {"url": "/v1/chat/completions", "json": HELLO | {"stream": True}}
    with site.client.stream("POST", **turn, headers={"x-slow": "1"}) as slow:
        pieces = slow.iter_bytes()
        assert next(pieces) == WORD
        (busy,) = [one for one in site.replicas if "routing_open_requests 1" in metrics_of(one)]
        busy.send_signal(signal.SIGTERM)
        assert [site.client.post(**turn).status_code for _ in range(20)] == [200] * 20
        world.server._loop.call_soon_threadsafe(may_end.set)
        assert b"".join(pieces) == LAST
    assert busy.wait(60) == 0


def test_a_providers_503_arrives_and_benches_no_replica(world, deploy):
    def answer(request):
        return web.json_response({"error": {"message": "Overloaded."}}, status=503)

    site = deploy(world.scripted("east", answer) | world.scripted("west", answer))
    for _ in range(2):
        response = site.client.post("/v1/chat/completions", json=HELLO)
        assert (response.status_code, "x-routing-id" in response.headers) == (503, True)


def test_nginx_passes_on_what_the_proxy_reads_and_hides_its_pages(world, deploy):
    site = deploy(world.scripted("east") | world.scripted("west"))
    large = HELLO | {"messages": [{"role": "user", "content": "word " * 1_000_000}]}
    response = site.client.post("/v1/chat/completions", json=large, headers={"session_id": "one"})
    assert (response.status_code, world.seen[0].headers["session_id"]) == (200, "one")
    statuses = [site.client.get(path).status_code for path in ("/health", "/ready", "/metrics", "/%6Detrics")]
    assert statuses == [200, 404, 404, 404]


def metrics_of(process):
    with client_of(process.url) as client:
        return client.get("/metrics").text


def test_the_alerts_name_only_series_that_the_proxy_has(world, tmp_path):
    process = replica(world, tmp_path, world.emulators(), "proxy.sqlite")
    with client_of(process.url) as client:
        Agent(MESSAGES, headers=TEAM).ask(client)
    page = metrics_of(process)
    (group,) = yaml.safe_load((EXAMPLES / "alerts.yaml").read_text())["groups"]
    for rule in group["rules"]:
        assert f"| `{rule['alert']}` |" in (ROOT / "docs/operations.md").read_text()
        series = re.findall(r"(routing_\w+)(?:\{(\w+))?", rule["expr"])
        assert series
        assert [one for one in series if not re.search(rf"(?m)^{one[0]}\b.*{one[1]}", page)] == []


def test_systemd_accepts_the_unit_and_check_accepts_the_file(tmp_path):
    require_tool("systemd-analyze")
    text = (EXAMPLES / "routing-proxy.service").read_text()
    unit = write(tmp_path, text.replace("/opt/routing-harness", sys.prefix), "routing-proxy.service")
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # An unknown setting is only a warning, and the machine's own units may have some too.
    assert (done.returncode, [line for line in done.stderr.splitlines() if unit.name in line]) == (0, [])
    assert cli("check", EXAMPLES / "proxy.yaml").exit_code == 0


def test_what_the_dockerfile_copies_builds_the_package(tmp_path):
    for *sources, target in map(str.split, re.findall(r"(?m)^COPY (\w.*)", (EXAMPLES / "Dockerfile").read_text())):
        for source in sources:
            (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, tmp_path / target)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        assert {"harness/proxy/server.py", "harness/_data/schemas/proxy.schema.json"} <= {*wheel.namelist()}
