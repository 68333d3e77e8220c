"""`run --list`."""

from tests.gateways.helpers import gateway_file
from tests.report.careless import CORPUS, TARGET
from tests.support import TOOL_LOOP, cli, run, write


def test_it_prints_the_chosen_scenarios_and_leaves_the_last_report(tmp_path):
    corpus = write(tmp_path, CORPUS)
    _, report = run(corpus, tmp_path, "--only=top-k")
    result, after = run(corpus, tmp_path, "--list", "--only=top-k", "--only=*@gemini", "--html", tmp_path / "html")
    assert result.stdout == "top-k@anthropic-messages: A setting arrives.\nloop@gemini\n"
    assert (result.exit_code, after, (tmp_path / "html").exists()) == (0, report, False)


def test_it_leaves_out_what_the_target_cannot_play(tmp_path):
    ours, theirs = (cli("run", "--live", "--list", "--target", target).stdout for target in ("policy", TARGET))
    assert set() < set(theirs.splitlines()) < set(ours.splitlines())


def test_it_starts_no_gateway(tmp_path):
    path = gateway_file(tmp_path)
    path.write_text(path.read_text().partition("start:")[0] + "start: [no-such-program]\n")
    scripted = TOOL_LOOP.partition("scenarios:\n")[2].replace("id: loop", "id: scripted")
    result = cli("run", write(tmp_path, CORPUS + scripted), "--list", "--target", f"gateway:{path}")
    assert (result.exit_code, "loop@gemini\n" in result.stdout, "scripted" in result.stdout) == (0, True, False)
