"""Sessions that run a program: how it is started, ended and counted."""

import json
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import psutil
import pytest
from aiohttp import web

from harness.measure.outcomes import TaskRun
from tests.measure.runs import arms_of, measure, saying, sessions
from tests.measure.tasks import measure_task, notes, outcomes, tasks
from tests.measure.test_errors import report_of, turn
from tests.proxy.world import soon
from tests.support import cli, code_blocks, free_port, heed_signals, write

LEAVES_A_DAEMON = """
import subprocess, time
daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
note([os.getpid(), daemon.pid])
"""


def survivors(world):
    return [pid for pids in notes(world) for pid in pids if psutil.pid_exists(pid)]


def test_each_play_has_a_fresh_folder_its_own_arm_and_its_own_count(world):
    code = """
    note([os.getcwd(), os.listdir()])
    Path("left-over").touch()
    answers = [ask().read() for _ in range(2)]
    print("It said", json.loads(answers[0])["choices"][0]["message"]["content"])
    sys.exit(0 if b"Lima" in answers[0] else 7)
    """
    lines = [json.dumps(task) for task in tasks(world.folder, code, 2)]
    write(world.folder, "\n".join(lines), "tasks.jsonl")
    plan = {"sessions": sessions(1, 2), "sessions_file": "tasks.jsonl", "repeats": 2, "concurrency": 4}
    arms = arms_of(world, new=saying("Quito"))
    result, report = measure(world.folder, arms, **plan)
    figures = [(arm["turns"], arm["solved"], arm["errors"], arm["requests"]) for arm in report["arms"].values()]
    assert figures == [(8, 8, 0, 12), (8, 0, 0, 12)]
    assert report["arms"]["old"]["cost"] == pytest.approx(12 * 950e-6)
    assert [len(one["exchanges"]) for one in outcomes(world) if "task" in one] == [2] * 8
    assert len({folder for folder, files in notes(world) if not files and not Path(folder).exists()}) == 8
    assert result.stderr.startswith("This plan runs programs with your rights, 8 times.")
    assert "new solved no task.\n" in result.stdout
    assert "exited with status 7.\n  | It said Quito\n" in result.stdout

    written = (world.folder / "report.json").read_bytes()
    result, _ = measure(world.folder, arms, "--resume", **plan)
    assert ((world.folder / "report.json").read_bytes(), len(notes(world)), result.stderr) == (written, 8, "")
    result, _ = measure(world.folder, arms, "--resume", task_timeout_seconds=5, **plan)
    assert "task_timeout_seconds has changed" in result.stderr


def test_a_program_that_hangs_is_ended_with_all_that_it_started(world):
    task = {
        "id": "t",
        "run": ["sh", "-c", '(sleep 600 & echo "[$$, $!]" >>"$0/notes.jsonl"); sleep 600', "{plan_folder}"],
    }
    result, report = measure(world.folder, arms_of(world), sessions=[task], task_timeout_seconds=1)
    assert [(arm["solved"], arm["errors"]) for arm in report["arms"].values()] == [(0, 1)] * 2
    assert (survivors(world), "lost" in result.stdout) == ([], False)
    assert "was ended at its time limit" in result.stdout


def test_a_program_that_exits_is_not_waited_for_because_of_its_daemon(world):
    code = LEAVES_A_DAEMON + "import signal; signal.signal(15, signal.SIG_IGN); os.killpg(0, 15)"
    result, report = measure_task(world, arms_of(world), code, task_timeout_seconds=30)
    assert ([arm["solved"] for arm in report["arms"].values()], len(notes(world)), survivors(world)) == ([1, 1], 2, [])
    assert "new got no request from 1 task" in result.stdout


def test_a_command_that_cannot_be_started_stops_the_run(world):
    write(world.folder, "#!/no/such/shell\n", "task.sh").chmod(0o755)
    result, _ = measure(world.folder, arms_of(world), sessions=[{"id": "t", "run": ["{plan_folder}/task.sh"]}])
    assert (result.exit_code, outcomes(world)) == (3, [])
    assert 'the session "t" failed to start: cannot run ' in result.stderr


def test_ctrl_c_ends_the_program_and_resume_runs_it_again(world):
    code = (
        "ask()\n"
        + LEAVES_A_DAEMON
        + "time.sleep(600 if len((HERE / 'notes.jsonl').read_text().splitlines()) == 2 else 0)"
    )
    arms = arms_of(world)
    plan = {"schema_version": "routing-harness-measure.v1", "api": "openai-chat", "arms": arms}
    write(world.folder, json.dumps(plan | {"sessions": tasks(world.folder, code)}), "plan.yaml")
    command = [sys.executable, "-m", "harness", "measure", "plan.yaml", "--report", "report.json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=world.folder, preexec_fn=heed_signals, **pipes) as process:
        try:
            soon(lambda: len(notes(world)) == 2)
        finally:
            process.send_signal(signal.SIGINT)
        _, said = process.communicate()
    assert (process.returncode, survivors(world), len(outcomes(world))) == (130, [], 1), said
    assert "Traceback" not in said
    _, report = measure_task(world, arms, code, "--resume")
    assert [arm["solved"] for arm in report["arms"].values()] == [1, 1]
    assert len({json.loads(one.data)["messages"][0]["content"] for one in world.seen}) == 3, "each run starts cold"


@pytest.mark.parametrize("cap", [{"max_requests": 3}, {"max_cost": 0.002}], ids=lambda cap: next(iter(cap)))
def test_a_cap_ends_a_program_that_is_running(world, cap):
    result, _ = measure_task(world, arms_of(world), LEAVES_A_DAEMON + "for _ in range(50): ask().read()", **cap)
    assert (result.exit_code, len(world.seen), outcomes(world), survivors(world)) == (1, 3, [], [])
    assert next(iter(cap)) in result.stderr
    result, _ = measure_task(world, arms_of(world), "ask().read()", "--resume", **cap)
    assert (result.exit_code, next(iter(cap)) in result.stderr) == (1, True), (
        "what the ended program spent still counts"
    )
    assert len(world.seen) == 3


@pytest.mark.parametrize("fault", ["is down", "refuses the key"])
def test_an_arm_that_cannot_be_reached_fails_no_task(world, fault):
    arms = arms_of(world, *[lambda _: web.Response(status=401)] * 2)
    if fault == "is down":
        arms = {name: arm | {"url": f"http://127.0.0.1:{free_port()}"} for name, arm in arms.items()}
    result, _ = measure_task(world, arms, "ask(); sys.exit(1)")
    assert (result.exit_code, outcomes(world), "routing-harness: the arm " in result.stderr) == (3, [], True)


def test_only_a_failure_that_no_retry_made_good_loses_a_task(world):
    def failing(*numbers):
        asked = count()
        return lambda _: web.Response(status=429) if next(asked) in numbers else web.json_response(saying())

    code = """
    ask().status == 200 or ask().read()
    ask({"messages": [{"role": "user", "content": "Give this a title."}]}).read()
    sys.exit(1)
    """
    result, report = measure_task(world, arms_of(world, old=failing(0), new=failing(0, 1)), code)
    assert [(arm["errors"], arm["requests"]) for arm in report["arms"].values()] == [(0, 3), (1, 3)]
    assert "new lost 1 turn to failed requests. The first: status 429" in result.stdout


def task(seconds=1.0, tokens=100, **run):
    return turn(tokens=tokens) | {"task": TaskRun(status=0, seconds=seconds, **run)}


def verdicts(old, new, **accept):
    return [check.verdict for check in report_of(old, new, **accept).comparisons["new"].checks]


def test_a_baseline_that_waited_to_retry_does_not_make_an_arm_quick():
    old = [[task(seconds=60, failed_requests=1)]] * 30 + [[task()]] * 30
    assert verdicts(old, [[task(seconds=2)]] * 60, cost_ratio=1.5, latency_ratio=1) == ["pass", "inconclusive"]


def test_an_agent_that_gave_up_does_not_make_an_arm_cheap():
    new = [[task(tokens=1, failed_requests=1, unanswered_requests=1)]] * 50 + [[task(tokens=200)]] * 10
    assert verdicts([[task()]] * 60, new, cost_ratio=1) == ["inconclusive"]


def test_programs_that_go_past_the_relay_earn_no_pass():
    silent = [[task() | {"exchanges": ()}]] * 60
    assert verdicts(silent, silent, quality_loss=0.1) == ["inconclusive"]


@pytest.mark.parametrize(
    ("session", "words"),
    [
        ({}, "the session has nothing to play"),
        ({"run": []}, "empty"),
        ({"run": [""]}, "the program's name is empty"),
        ({"run": "make test"}, "must be a list"),
        ({"run": ["sh", "a\0"]}, "null character"),
        ({"run": ["./task.sh"]}, "{plan_folder}/"),
        ({"run": ["true"], "turns": sessions(1)[0]["turns"]}, "either turns or run"),
    ],
)
def test_a_bad_task_is_refused_at_its_position(world, session, words):
    result, _ = measure(world.folder, arms_of(world), sessions=[{"id": "t"} | session])
    _, line, column, message = result.stderr.split(":", 3)
    assert (result.exit_code, line.isdigit(), column.isdigit(), words in message) == (2, True, True, True), message


def test_the_manuals_tasks_are_valid(tmp_path):
    plan, more = code_blocks("docs/measure.md", "yaml")
    assert "2 sessions" in cli("check", write(tmp_path, plan.partition("system:")[0] + more)).stdout


def test_a_task_that_was_stopped_for_lacking_a_price_can_be_resumed(world):
    code, arms = "ask().read(); ask().read()", arms_of(world)
    stopped, _ = measure_task(world, arms, code, max_cost=9, prices={"other": {"prompt": 1, "output": 1}})
    assert "max_cost cannot be kept" in stopped.stderr
    path = world.folder / "report.outcomes.jsonl"
    header = json.loads(path.read_text())
    header["unfinished"][0]["usage"] = None
    path.write_text(json.dumps(header) + "\n")
    measure_task(world, arms, code, "--resume", max_cost=9)
    assert [outcome["solved"] for outcome in outcomes(world)] == [True, True]
