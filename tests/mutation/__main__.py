"""`make mutation`: how many of the library's mutants do the corpus and a short simulation catch?"""

import difflib
import gc
import inspect
import os
import pickle
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from harness.policy import Policy
from harness.support.problems import InvalidInputError
from tests.mutation import cases, table
from tests.mutation.mutants import FILES, Mutant, lines_that_refuse, mutants_of
from tests.mutation.trial import SAME, UNASSERTED, UNREACHED, Trials, verdict_of
from tests.redis_server import RedisServer

TABLE = Path("reports/mutation.md")
SURVIVORS = Path("reports/survivors.txt")
VERDICTS = Path("reports/verdicts")


@click.command(help=__doc__)
@click.option("--corpus", type=click.Path(path_type=Path), help="Another corpus, which then kills alone.")
@click.option("--again", is_flag=True, help="After adding scenarios or invariants: try only the last run's survivors.")
@click.argument("names", nargs=-1)
def main(corpus, again, names):
    files = [path for path in FILES if not names or any(name in str(path) for name in names)]
    if not files:
        raise click.UsageError(f"no mutated file has {' or '.join(names)} in its path")
    by_file = {}
    with (
        RedisServer(keep_data=False) as server,
        TemporaryDirectory() as folder,
        SURVIVORS.open("w", encoding="utf-8") as survivors,
    ):
        trials = _trials(corpus, redis=server.patient_url, sqlite=folder)
        for path in files:
            source, name = trials.source(path), path.relative_to("harness").as_posix()
            verdicts = _file_verdicts(trials, path, again=again, keeps=not corpus)
            by_file[name] = Counter(verdict for _, verdict in verdicts)
            survivors.writelines(_described(*pair, source) for pair in verdicts if pair[1] in table.SURVIVALS)
            survivors.flush()
            click.echo(table.row(name, by_file[name]))
    click.echo(f"{table.headline(sum(by_file.values(), Counter()))} The rest are in {SURVIVORS}.")
    if not corpus:
        earlier = table.counts_in(TABLE.read_text(encoding="utf-8")) if names else {}
        TABLE.write_text(table.page(earlier | by_file), encoding="utf-8")


def _file_verdicts(trials, path, *, again, keeps):
    """A survivor that changed no answer cannot be caught by a case that it has met."""
    source, kept = trials.source(path), VERDICTS / "-".join(path.with_suffix(".pickle").parts)
    old_source, met, earlier = pickle.loads(kept.read_bytes()) if again and kept.exists() else ("", (), {})
    if old_source != source:
        met, earlier = (), dict.fromkeys(mutants_of(path, source), UNREACHED)
    waiting = {
        mutant: () if old == UNASSERTED else set(met) for mutant, old in earlier.items() if old in table.SURVIVALS
    }
    verdicts = dict(earlier)
    for mutant, verdict in _verdicts(trials, waiting):
        # Survivals are ordered from the least change to the most.
        verdicts[mutant] = max(verdict, earlier[mutant]) if verdict in table.SURVIVALS and waiting[mutant] else verdict
    if keeps:
        VERDICTS.mkdir(exist_ok=True)
        kept.write_bytes(pickle.dumps((source, trials.digests, verdicts)))
    refusing = lines_that_refuse(source)
    for mutant, verdict in verdicts.items():
        if verdict in (UNREACHED, SAME) and mutant.start[0] in refusing:
            verdicts[mutant] = table.REFUSAL
    return sorted(verdicts.items(), key=lambda pair: pair[0][:4])


def _trials(corpus, **addresses):
    try:
        written = list(cases.written(corpus or Path("corpus")))
    except InvalidInputError:
        raise click.ClickException("the corpus does not load: see `routing-harness check`") from None
    if not corpus:
        sessions = cases.simulated()
        written += sessions + cases.on_stores(sessions, **addresses)
    trials = Trials(written)
    gc.freeze()  # Or a collection would make a trial copy the whole heap.
    # First a function gets its own code again, and then every module is loaded again.
    path = Path("harness/policy/serving/policy.py")
    first = inspect.getsourcelines(Policy._snapshot)[1]
    unchanged = [Mutant(path, (line, 0), (line, 0), "", range(line, line + 1)) for line in (first + 1, first)]
    if {verdict for _, verdict in _verdicts(trials, dict.fromkeys(unchanged, ()))} != {SAME}:
        raise click.ClickException("unchanged code gives other answers in a trial, so no kill could be trusted")
    return trials


def _verdicts(trials, mutants):
    """`mutants` has, for each, the cases that it has met."""
    waiting, running, done = list(mutants), {}, []
    while waiting or running:
        if waiting and len(running) < (os.cpu_count() or 1):
            mutant = waiting.pop()
            running[trials.start(mutant, mutants[mutant])] = mutant
        else:
            pid, status = os.wait()
            done.append((running.pop(pid), verdict_of(status)))
    return done


def _described(mutant, verdict, source):
    _, _, _, *changes = difflib.unified_diff(source.splitlines(), mutant.applied_to(source).splitlines(), n=0)
    return "\n".join([f"{mutant.path}:{mutant.start[0]}: of those that {table.SURVIVALS[verdict]}", *changes, "\n"])


if __name__ == "__main__":
    main()
