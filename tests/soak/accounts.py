"""Holds the proxy's counts of tokens against the emulators'."""

from collections import Counter

KINDS = ("input", "cached", "output")


def settle(backends, crowd, replicas):
    """The faults, the emulators' totals for the answers that arrived whole, and the proxy's for the same."""
    faults, given, counted, logged = [], Counter(), Counter(), Counter()
    for trace, client in crowd.heard.items():
        for backend, usage in backends.answers[trace]:
            given.update({(client, backend, kind): getattr(usage, kind) for kind in KINDS})
    for line in replicas.lines():
        tokens = {(line["client"], line["backend"], kind): (line["usage"] or {}).get(kind) or 0 for kind in KINDS}
        logged.update(tokens)
        if line["traceparent"] in crowd.heard:
            counted.update(tokens)
        elif line["cost"] and not _was_given(line, backends.answers):
            faults.append(f"{line['id']} has a cost that no backend stated")
    in_metrics = Counter()
    for sample in replicas.samples("routing_tokens_total"):
        in_metrics[sample.labels["client"], sample.labels["backend"], sample.labels["kind"]] += int(sample.value)
    if len(replicas.log) != crowd.counts["requests"]:
        faults.append(f"the logs have {len(replicas.log)} lines for {crowd.counts['requests']} requests")
    if counted != given:
        faults.append(f"the logs lack {dict(given - counted)}, and have {dict(counted - given)} too many")
    if in_metrics != logged:
        faults.append(f"the metrics lack {dict(logged - in_metrics)}, and have {dict(in_metrics - logged)} too many")
    return faults, _by_kind(given), _by_kind(counted)


def _was_given(line, answers):
    """A client may leave when the proxy has had the whole answer."""
    return (line["backend"], tuple(map(line["usage"].get, KINDS))) in answers.get(line["traceparent"], ())


def _by_kind(totals):
    return {kind: sum(count for key, count in totals.items() if key[-1] == kind) for kind in KINDS}
