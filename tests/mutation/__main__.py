"""`make mutation`: how many of the library's mutants do the corpus and a short simulation catch?"""

import difflib
import gc
import inspect
import pickle
from collections import Counter
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from harness.policy import Policy
from harness.support.problems import InvalidInputError
from tests.mutation import cases, table
from tests.mutation.groups import verdicts_of
from tests.mutation.mutants import FILES, Mutant, lines_that_refuse, mutants_of
from tests.mutation.trial import CRASH, SAME, TIMEOUT, UNASSERTED, UNREACHED, Trials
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
        for _, folder in groupby(files, key=lambda path: path.parent):
            for path, verdicts in _verdicts_by_file(trials, list(folder), again=again, keeps=not corpus):
                source, name = trials.source(path), path.relative_to("harness").as_posix()
                by_file[name] = Counter(verdict for _, verdict in verdicts)
                survivors.writelines(_described(*pair, source) for pair in verdicts if pair[1] in table.SURVIVALS)
                survivors.flush()
                click.echo(table.row(name, by_file[name]))
    click.echo(f"{table.headline(sum(by_file.values(), Counter()))} The rest are in {SURVIVORS}.")
    if not corpus:
        earlier = table.counts_in(TABLE.read_text(encoding="utf-8")) if names else {}
        TABLE.write_text(table.page(earlier | by_file), encoding="utf-8")


def _verdicts_by_file(trials, paths, *, again, keeps):
    verdicts, waiting = {}, {}
    for path in paths:
        met, earlier = _earlier(trials, path, again=again)
        verdicts |= earlier
        # A survivor that changed no answer cannot be caught by a case that it has met.
        waiting |= {one: () if old == UNASSERTED else met for one, old in earlier.items() if old in table.SURVIVALS}
    for mutant, verdict in verdicts_of(trials, waiting).items():
        # Survivals are ordered from the least change to the most.
        verdicts[mutant] = max(verdict, verdicts[mutant]) if verdict in table.SURVIVALS and waiting[mutant] else verdict
    for path in paths:
        of_file = {mutant: verdict for mutant, verdict in verdicts.items() if mutant.path == path}
        if keeps:
            VERDICTS.mkdir(exist_ok=True)
            _kept(path).write_bytes(pickle.dumps((trials.source(path), trials.digests, of_file)))
        refusing = lines_that_refuse(trials.source(path))
        for mutant, verdict in of_file.items():
            if verdict not in (CRASH, TIMEOUT, UNASSERTED) and mutant.start[0] in refusing:
                of_file[mutant] = table.REFUSAL
        yield path, sorted(of_file.items(), key=lambda pair: pair[0][:4])


def _kept(path):
    return VERDICTS / "-".join(path.with_suffix(".pickle").parts)


def _earlier(trials, path, *, again):
    """The cases that the file's mutants have met, and their verdicts so far."""
    if again and _kept(path).exists():
        source, met, verdicts = pickle.loads(_kept(path).read_bytes())
        if source == trials.source(path):
            return set(met), verdicts
    return (), dict.fromkeys(mutants_of(path, trials.source(path)), UNREACHED)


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
    if set(verdicts_of(trials, dict.fromkeys(unchanged, ())).values()) != {SAME}:
        raise click.ClickException("unchanged code gives other answers in a trial, so no kill could be trusted")
    return trials


def _described(mutant, verdict, source):
    _, _, _, *changes = difflib.unified_diff(source.splitlines(), mutant.applied_to(source).splitlines(), n=0)
    return "\n".join([f"{mutant.path}:{mutant.start[0]}: of those that {table.SURVIVALS[verdict]}", *changes, "\n"])


if __name__ == "__main__":
    main()
