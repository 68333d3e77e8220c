"""`make mutation`: how many mutants of the deciding code does a corpus kill?"""

import difflib
import gc
import os
from collections import Counter
from pathlib import Path

import click

from harness._problems import InvalidInputError
from harness.corpus.load import load_corpus
from tests.mutation.mutants import FILES, Mutant, mutants_of
from tests.mutation.set_aside import assertable
from tests.mutation.trial import CRASH, REWORDED, ROW, SAME, TIMEOUT, UNASSERTED, Trials, verdict_of

THRESHOLD_PERCENT = 90
SURVIVORS = Path("reports/survivors.txt")

_KILLS = (ROW, CRASH, TIMEOUT)
_SURVIVALS = {
    SAME: "change no answer",
    REWORDED: "change only a warning or an explanation",
    UNASSERTED: "change a field that no step asserts",
}
_LINE = "{:<24}{:>8}{:>7}{:>7}{:>9}{:>9}{:>8}{:>20}"


@click.command(help=__doc__)
@click.option("--corpus", type=click.Path(path_type=Path), help="Another corpus, to which no threshold applies.")
@click.argument("names", nargs=-1)
def main(corpus, names):
    files = [path for path in FILES if not names or any(name in str(path) for name in names)]
    if not files:
        raise click.UsageError(f"no mutated file has {' or '.join(names)} in its path")
    SURVIVORS.unlink(missing_ok=True)
    trials = _trials(corpus or Path("corpus"))
    click.echo(_LINE.format("File", "Mutants", "Row", "Crash", "Time-out", "Survived", "Killed", "With none set aside"))
    counted, everything, listing = Counter(), Counter(), []
    for path in files:
        source = trials.source(path)
        real, verdicts = assertable(source), _verdicts(trials, mutants_of(path, source))
        kept = [(mutant, verdict) for mutant, verdict in verdicts if assertable(mutant.applied_to(source)) != real]
        here, all_here = (Counter(verdict for _, verdict in pairs) for pairs in (kept, verdicts))
        click.echo(_line(path.relative_to(*path.parts[:2]).as_posix(), here, all_here))
        counted, everything = counted + here, everything + all_here
        listing += [_described(mutant, source, verdict) for mutant, verdict in sorted(kept) if verdict in _SURVIVALS]
    click.echo(_line("All", counted, everything))
    SURVIVORS.write_text("".join(listing), encoding="utf-8")
    click.echo(f"\nSurvivors, listed in {SURVIVORS}:")
    for verdict, meaning in _SURVIVALS.items():
        click.echo(f"{counted[verdict]:>6} {meaning}")
    if not corpus and not names and _killed(counted) * 100 < counted.total() * THRESHOLD_PERCENT:
        raise click.ClickException(f"the corpus kills less than {THRESHOLD_PERCENT}% of the mutants")


def _trials(corpus):
    try:
        trials = Trials(load_corpus(corpus))
    except InvalidInputError:
        raise click.ClickException(f"the corpus does not load: see `routing-harness check {corpus}`") from None
    if rows := trials.failing_rows():
        raise click.ClickException(f"the corpus fails without a mutant, first at {rows[0]}")
    gc.freeze()  # Or every trial would copy the whole heap in its first collection.
    nothing = Mutant(FILES[0], start=(1, 0), end=(1, 0), code="", function=None)
    if _verdicts(trials, [nothing]) != [(nothing, SAME)]:
        raise click.ClickException("unchanged code gives other answers in a trial, so no kill could be trusted")
    return trials


def _verdicts(trials, mutants):
    waiting, running, done = list(mutants), {}, []
    while waiting or running:
        if waiting and len(running) < (os.cpu_count() or 1):
            mutant = waiting.pop()
            running[trials.start(mutant)] = mutant
        else:
            pid, status = os.wait()
            done.append((running.pop(pid), verdict_of(status)))
    return done


def _killed(verdicts):
    return sum(verdicts[verdict] for verdict in _KILLS)


def _line(name, counted, everything):
    share, share_of_all = (f"{_killed(verdicts) / verdicts.total():.1%}" for verdicts in (counted, everything))
    kills, survived = [counted[verdict] for verdict in _KILLS], counted.total() - _killed(counted)
    return _LINE.format(name, counted.total(), *kills, survived, share, f"{share_of_all} of {everything.total():>4}")


def _described(mutant, source, verdict):
    _, _, _, *changes = difflib.unified_diff(source.splitlines(), mutant.applied_to(source).splitlines(), n=0)
    return "\n".join([f"{mutant.path}:{mutant.start[0]}: {_SURVIVALS[verdict]}", *changes, "\n"])


if __name__ == "__main__":
    main()
