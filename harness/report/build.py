"""Puts graded rows and their corpus together as a report."""

from collections import Counter
from collections.abc import Sequence

from msgspec import UNSET

from harness.corpus.model import Corpus
from harness.corpus.vocabulary import TAGS
from harness.policy import RULES
from harness.report.metrics import UNAVAILABLE, metrics
from harness.report.model import VERSION, FileHash, Inconclusive, RunReport, Unexercised, Unsupported
from harness.report.rows import RoutedRow, Row, TurnRow


def build_report(
    corpus: Corpus,
    rows: Sequence[Row],
    *,
    evidence: str,
    deterministic: bool,
    unsupported: Sequence[Unsupported] = (),
    inconclusive: Sequence[Inconclusive] = (),
    unreached: Sequence[str] = (),
    error: str | None = None,
) -> RunReport:
    turns = [row for row in rows if isinstance(row, TurnRow)]
    rules = {row.rule for row in rows if isinstance(row, RoutedRow)}
    tags = {tag for row in rows for tag in row.coverage}
    is_complete = bool(rows) and not unreached and not any(one.kind == "not judged" for one in inconclusive)
    return RunReport(
        schema_version=VERSION,
        evidence=evidence,
        corpus_sha256=corpus.sha256,
        corpus_files=tuple(FileHash(path=file.name, sha256=file.sha256) for file in corpus.files),
        only=corpus.only or UNSET,
        passed=deterministic and is_complete and not any(row.failures for row in rows),
        deterministic=deterministic,
        error=error or UNSET,
        scenarios=len({row.scenario for row in rows}),
        turns=len(turns),
        metrics=metrics(rows),
        unavailable_metrics=UNAVAILABLE,
        missing_coverage=tuple(corpus.missing_coverage),
        unexercised=Unexercised(
            rules=tuple(rule for rule in RULES if rule not in rules),
            tags=tuple(tag for tag in TAGS if tag not in tags),
        ),
        unsupported=tuple(unsupported),
        inconclusive=tuple(inconclusive) or UNSET,
        unreached=tuple(unreached) or UNSET,
        unobserved=dict(sorted(Counter(name for row in rows for name in row.unobserved).items())),
        rows=tuple(rows),
    )
