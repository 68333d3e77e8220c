"""The emulators agree with recordings of real providers."""

from harness.providers.apis import parts_of
from harness.providers.emulator import Providers
from harness.providers.parts import Backend
from tests.traffic.recordings import CASSETTES, every_cassette, exchanges

DIALECTS = {"api.deepseek.com": "deepseek", "openrouter.ai": "openrouter"}


def backend_of(exchange):
    return Backend(
        boundary=exchange.host,
        dialect=DIALECTS.get(exchange.host, "openai"),
        requires_signatures="gemini-3" in exchange.model,
    )


def verdicts(cassette):
    """Each exchange, with the emulator's refusal. It is told only what the recording's earlier responses issued."""
    recorded = exchanges(cassette)
    providers = Providers({exchange.model: backend_of(exchange) for exchange in recorded})
    for exchange in recorded:
        providers.handle(exchange.model, exchange.api, exchange.body, stream=False)
        (entry,) = providers.take_journal()
        yield exchange, entry.refusal
        if exchange.status == 200:
            history = entry.history or parts_of(exchange.api, exchange.body)
            providers.learn(exchange.model, exchange.api, exchange.body, history, exchange.whole)


@every_cassette
def test_what_a_provider_accepted_is_accepted(cassette):
    assert [refusal for exchange, refusal in verdicts(cassette) if exchange.status == 200 and refusal] == []


def test_a_refusal_is_repeated_if_it_concerns_the_history():
    refused = [(one, refusal) for cassette in CASSETTES for one, refusal in verdicts(cassette) if one.status == 400]
    said = [one.payloads[0]["error"]["message"] for one, _ in refused]
    about_history = [message if "tool output" in message else None for message in said]
    assert [refusal and refusal.message for _, refusal in refused] == about_history
    assert any(about_history)
