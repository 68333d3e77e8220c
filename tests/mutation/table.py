"""The generated page of figures."""

import re
from collections import Counter

from tests.mutation.trial import CAUGHT, CRASH, REWORDED, SAME, TIMEOUT, UNASSERTED, UNREACHED

REFUSAL = 0
"""Its line only refuses bad input, which no scenario can hold. So it counts neither way."""
SURVIVALS = {
    UNREACHED: "are on a line that no case reaches",
    SAME: "change no answer",
    REWORDED: "change only the words of a warning or an explanation",
    UNASSERTED: "change an answer in a way that no step or invariant forbids",
}


def running(verdicts):
    return verdicts.total() - verdicts[CRASH] - verdicts[TIMEOUT] - verdicts[REFUSAL]


def headline(verdicts):
    caught, ran = verdicts[CAUGHT], running(verdicts)
    return f"The gate catches {_share(caught, ran)} of the mutants that run: {caught:,} of {ran:,}."


def row(name, verdicts):
    crashes = verdicts[CRASH] + verdicts[TIMEOUT]
    counts = [verdicts.total(), crashes, *(verdicts[one] for one in (REFUSAL, CAUGHT, *SURVIVALS))]
    cells = [name, _share(verdicts[CAUGHT], running(verdicts)), *(f"{count:,}" for count in counts)]
    return f"| {' | '.join(cells)} |"


def page(by_file):
    everything = sum(by_file.values(), Counter())
    survivors = sum(everything[verdict] for verdict in SURVIVALS)
    lines = [
        "# Mutants",
        "",
        "`make mutation` generates this file, by [this method](../docs/reference/audit.md#mutation-testing).",
        "",
        headline(everything),
        f"Where a case reaches the mutant's line, it is "
        f"{_share(everything[CAUGHT], running(everything) - everything[UNREACHED])}.",
        f"Of all {everything.total():,} mutants, {everything[CRASH] + everything[TIMEOUT]:,} crash or time out, and "
        f"{everything[REFUSAL]:,} are in lines that only refuse bad input. Neither kind is in those shares.",
        "",
        f"Of the {survivors:,} survivors:",
        "",
        *(f"- {everything[verdict]:,} {meaning}." for verdict, meaning in SURVIVALS.items()),
        "",
        "| File | Caught, of those that run | Mutants | Crash or time out | Refusal of bad input | Caught "
        "| Not reached | Same answers | Other words | Other answers |",
        "|---" * 10 + "|",
        *(row(f"`{name}`", verdicts) for name, verdicts in by_file.items()),
        row("All", everything),
    ]
    return "\n".join(lines) + "\n"


def counts_in(page):
    """What an earlier run's page says of each file."""
    rows = re.findall(r"^\| `(.+?)` \| \S+ \| \S+ \| (.*) \|$", page, re.MULTILINE)
    verdicts = (CRASH, REFUSAL, CAUGHT, *SURVIVALS)
    return {
        name: Counter(dict(zip(verdicts, map(int, cells.replace(",", "").split("|")), strict=True)))
        for name, cells in rows
    }


def _share(part, whole):
    return f"{part / whole:.1%}" if whole else "none"
