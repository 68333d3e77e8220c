name: Routing gate

on: pull_request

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
          fetch-depth: 2 # the merge commit, and the base branch as its first parent
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      # Set the repository variable ROUTING_HARNESS to where you install it from, such as git+URL@COMMIT.
      - name: Install routing-harness
        env:
          SOURCE: ${{ vars.ROUTING_HARNESS }}
        run: pip install "${SOURCE:?set the repository variable ROUTING_HARNESS to a git URL or a wheel}"
      - name: Replay the corpus
        run: >-
          routing-harness run corpus --report reports/report.json
          --junit reports/junit.xml --markdown reports/summary.md --html reports/report.html
      - name: Compare with the base branch
        if: ${{ !cancelled() && hashFiles('reports/report.json') != '' }}
        run: |
          cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
          git worktree add --quiet --detach "$RUNNER_TEMP/base" HEAD^1
          if [ ! -d "$RUNNER_TEMP/base/corpus" ]; then echo "The base branch has no corpus yet."; exit 0; fi
          # A base branch that fails its own gate (status 1) can still be compared.
          (cd "$RUNNER_TEMP/base" && env -u GITHUB_ACTIONS routing-harness run corpus > /dev/null) || [ $? -eq 1 ]
          routing-harness diff "$RUNNER_TEMP/base/reports/report.json" reports/report.json
      - name: Upload the report, also when the gate fails
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: routing-report
          path: reports/
