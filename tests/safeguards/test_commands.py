"""Which command lines count, and what their output says."""

import pytest

from harness.safeguards._commands import is_check, verdict

CHECKS = [
    "pytest -q tests/ 2>&1 | tail -20",
    "cd api && uv run --with pytest-cov pytest -k 'not slow'",
    "python3.12 -W error -m pytest",
    "coverage run -m pytest",
    "PYTEST_ADDOPTS='-x -q' timeout 60 .venv/bin/pytest",
    "# let's see\npytest",
    "if mypy --strict .; then echo fine; fi",
    "(cd web; npm ci && npm run test:unit)",
    "npm --prefix web test",
    "pnpm -r --filter web build",
    "yarn tsc --noEmit",
    "npx -y tsc -p .",
    "cargo +nightly test --workspace",
    "nice -n 10 go vet ./...",
    "ruff format --check .",
    "make -j4 > build.log",
    "make -C docs clean html",
    "./gradlew :app:test",
    'bash -c "cd api && go build ./..."',
]
OTHERS = [
    "",
    "ls tests",
    "echo pytest",
    "go version",
    "go mod tidy",
    "cargo run",
    "npm install jest",
    "npm --prefix test install",
    "npm run dev",
    "uv pip install pytest",
    "python -m pip install mypy",
    "git commit -m 'fix; pytest passes'",
    "cat pytest.ini",
    "which tsc",
    "pytest --collect-only",
    "ruff format .",
    "make -C docs clean > /dev/null 2>&1",
    "make deploy",
    "# pytest",
    "cat > run.sh <<'EOF'\npytest\nEOF",
]
FAILURES = [
    "=========== 1 failed, 9 passed in 0.31s ===========",
    "\x1b[31m\x1b[1m10 failed\x1b[0m in 2.00s",
    "!!!! Interrupted: 1 error during collection !!!!\n1 error in 0.08s",
    "Found 2 errors.\n[*] 2 fixable with the `--fix` option.",
    "Found 3 errors (1 fixed, 2 remaining).",
    "Found 1 error in 1 file (checked 4 source files)",
    "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
    "error[E0308]: mismatched types",
    "test result: FAILED. 3 passed; 1 failed; 0 ignored",
    "--- FAIL: TestSum (0.00s)",
    "# example/api\n./main.go:5:2: undefined: total",
    "Tests:       1 failed, 4 passed, 5 total",
    "# pass 4\n# fail 1",
    "npm error Lifecycle script `test` failed with error:",
    "make: *** [Makefile:4: test] Error 2",
    "FAILED (failures=1)",
]
SUCCESSES = [
    "",
    "9 passed, 2 xfailed, 1 warning in 0.31s",
    "tests/test_a.py::test_summary[2 failed] PASSED",
    "All checks passed!",
    "Found 2 errors (2 fixed, 0 remaining).",
    "Success: no issues found in 4 source files",
    "Found 0 errors. Watching for file changes.",
    "test result: ok. 10 passed; 0 failed; 0 ignored",
    "ok  \texample/api\t0.004s",
    "# pass 5\n# fail 0",
    "2 problems (0 errors, 2 warnings)",
    "Passed: 5 Failed: 0",
    "it handles 404 errors gracefully",
    "no errors",
]


def test_tests_builds_and_linters_count():
    assert [command for command in CHECKS if not is_check(command)] == []


def test_other_commands_do_not():
    assert [command for command in OTHERS if is_check(command)] == []


def test_failure_text_outweighs_a_zero_exit():
    assert [output for output in FAILURES if verdict(0, output) != "no_progress"] == []


def test_other_text_leaves_it_to_the_exit_code():
    assert [text for text in SUCCESSES if (verdict(0, text), verdict(1, text)) != ("progress", "no_progress")] == []


@pytest.mark.parametrize("unit", ["1", " ", "\x1b[1;", "a.go:1"])
def test_a_failure_is_found_after_much_hostile_text(unit):
    assert verdict(0, unit * 100_000 + "\n2 failed") == "no_progress"


def test_only_the_first_10_000_characters_of_a_command_are_read():
    assert is_check(" " * 9_994 + "pytest")
    assert not is_check(" " * 10_000 + "pytest")


def test_a_long_run_of_options_is_read_to_its_end():
    assert is_check("make " + "-C " * 3_000 + "x test")
    assert not is_check("npm " + "-C " * 3_000 + "x install")
