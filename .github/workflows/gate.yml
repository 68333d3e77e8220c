name: Gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 2 # on a pull request: the merge commit, and the base branch as its first parent
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make bench OPTIONS="--junit reports/junit.xml --markdown reports/summary.md --html reports/report.html"
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/summary.md') != '' }}
        run: cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
      - name: Compare with the base branch, as its own policy runs its own corpus
        if: ${{ !cancelled() && github.event_name == 'pull_request' && hashFiles('reports/report.json') != '' }}
        run: |
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          # A base branch that fails its gate still writes a report. If it wrote none, diff fails.
          env -u GITHUB_ACTIONS make -C "$RUNNER_TEMP/base" bench > /dev/null || true
          .venv/bin/routing-harness diff "$RUNNER_TEMP/base/reports/report.json" reports/report.json
      - name: Upload the report, also when the gate fails
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: routing-report
          path: reports/

  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends redis-server
      - run: make test lint test-long

  litellm:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends redis-server
      - run: make test-litellm
