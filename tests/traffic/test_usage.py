"""What `measure` counts agrees with the totals that real providers stated."""

from harness.policy import usage_in
from harness.providers.parts import dig
from tests.traffic.recordings import every_cassette, exchanges

TOTALS = (("usage", "total_tokens"), ("response", "usage", "total_tokens"), ("usageMetadata", "totalTokenCount"))


@every_cassette
def test_every_answer_has_usage_that_adds_up(cassette):
    for exchange in [one for one in exchanges(cassette) if one.status == 200]:
        usage = usage_in(exchange.api, exchange.payloads)
        assert usage is not None
        totals = [total for payload in exchange.payloads for path in TOTALS if (total := dig(payload, *path))]
        assert totals[-1:] in ([], [usage.prompt + usage.output])
        if usage.iterations:
            # The response's own counts are those of its main model alone.
            assert sum(one.output for one in usage.iterations if not one.model) == usage.output
