name: Measure

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      sessions:
        description: How many sessions to play. Each takes about 40 seconds.
        default: "60"

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Compare three ways of routing on two small models
        env:
          SESSIONS: ${{ inputs.sessions || '60' }}
        run: |
          export PATH="$PATH:$CONDA/bin" # The runner has conda, from which llama.cpp comes.
          make measure OPTIONS="--sessions $SESSIONS --folder reports/scheduled"
      - name: Upload the outcomes and the report, whatever the verdict
        if: always()
        uses: actions/upload-artifact@v6
        with:
          name: measure-report
          path: reports/scheduled/
