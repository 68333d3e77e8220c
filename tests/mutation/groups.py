"""Finds each mutant's verdict without giving each a whole replay.

Most mutants that die do so in their first cases, and most others change nothing. So each meets its first cases alone,
and the survivors meet the rest in groups. Where a group changes an answer, its members play that case one by one.
One member could hide another's effect, so the members are drawn at random, and no two share a function or a line.
"""

import multiprocessing
import random
from collections import defaultdict
from typing import NamedTuple

from tests.mutation.mutants import Mutant
from tests.mutation.trial import REWORDED, SAME, UNASSERTED, UNREACHED

_CASES_ALONE = 30
_GROUP_SIZE = 16
_SURVIVING = (SAME, REWORDED, UNASSERTED)

_shared = {}
"""The workers are forks, and so inherit what could not be pickled."""


class _Standing(NamedTuple):
    mutant: Mutant
    verdict: int
    next_case: int


def verdicts_of(trials, met):
    """`met` has, for each mutant, the digests of the cases to skip."""
    digests = trials.digests
    cases = {mutant: trials.reach(mutant).cases for mutant in met}
    cases |= {
        mutant: [one for one in cases[mutant] if digests[one] not in met[mutant]] for mutant in met if met[mutant]
    }
    _shared.update(trials=trials, cases=cases)
    verdicts = {}
    with multiprocessing.get_context("fork").Pool() as pool:
        standings = pool.map(_first_cases, list(met), chunksize=20)
        while standings:
            verdicts |= {one.mutant: one.verdict for one in standings}
            groups = _groups([one for one in standings if one.verdict in _SURVIVING and _cases_left(one)])
            standings = [one for group in pool.imap_unordered(_other_cases, groups) for one in group]
    return verdicts


def _cases_left(standing):
    return [one for one in _shared["cases"][standing.mutant] if one >= standing.next_case]


def _first_cases(mutant):
    cases = _shared["cases"][mutant][:_CASES_ALONE]
    if not cases and _shared["trials"].reach(mutant).function:
        return _Standing(mutant, UNREACHED, 0)
    standing = _alone(_Standing(mutant, SAME, 0), cases)
    return standing._replace(verdict=UNREACHED) if standing.verdict == SAME and not cases else standing


def _alone(standing, cases):
    verdict, last_case = _shared["trials"].run([standing.mutant], cases)
    return _Standing(
        standing.mutant, max(verdict, standing.verdict) if verdict in _SURVIVING else verdict, last_case + 1
    )


def _other_cases(group):
    """Plays to the end. A member whose verdict changes leaves the group at that case."""
    tolerated = group[0].verdict
    left = []
    while len(group) > 1 and (cases := sorted({case for one in group for case in _cases_left(one)})):
        verdict, last_case = _shared["trials"].run([one.mutant for one in group], cases, tolerated)
        if verdict in _SURVIVING and verdict <= tolerated:
            return [*left, *(one._replace(next_case=last_case + 1) for one in group)]
        tried = [_alone(one, [last_case]) if last_case in _cases_left(one) else one for one in group]
        if not (culprits := [one for one in tried if one.verdict != tolerated]):
            break  # They differ only together.
        left += culprits
        group = [one._replace(next_case=max(one.next_case, last_case + 1)) for one in tried if one not in culprits]
    return [*left, *(_alone(one, cases) if (cases := _cases_left(one)) else one for one in group)]


def _groups(standings):
    """One that changes answers stays alone, since only its own answers show whether a step forbids them."""
    standings = sorted(standings, key=lambda one: one.mutant[:4])
    random.Random(0).shuffle(standings)
    groups = []
    open_groups = defaultdict(list)
    for one in standings:
        reach = _shared["trials"].reach(one.mutant)
        lines = [reach.function.lineno] if reach.function else range(one.mutant.start[0], one.mutant.end[0] + 1)
        places = {(reach.file, line) for line in lines}
        alike = open_groups[one.verdict, reach.function is None] if one.verdict != UNASSERTED else []
        found = next((pair for pair in alike if len(pair[0]) < _GROUP_SIZE and places.isdisjoint(pair[1])), None)
        if found is None:
            found = ([], set())
            alike.append(found)
            groups.append(found[0])
        found[0].append(one)
        found[1].update(places)
    return groups
