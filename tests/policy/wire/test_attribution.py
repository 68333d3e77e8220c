"""A simulated client knows who issued each block. The policy must work it out."""

import random

import msgspec
import pytest

from harness.policy import Facts, Model, ReasoningBlock, StoreError, Tuning, read_body
from harness.policy.memory import commit as _commit
from harness.policy.memory import inference as _inference
from tests.policy.builders import SpyStore, decide, new_policy, who
from tests.policy.wire.bodies import APIS, Exchange, conversation

BOUNDARIES = {"small": "acme", "medium": "acme", "large": "other"}


@pytest.fixture
def small_bounds(monkeypatch):
    monkeypatch.setattr(_inference, "MAX_BLOCKS", 6)
    monkeypatch.setattr(_inference, "MAX_BLOCKS_IN_RECORD", 10)
    monkeypatch.setattr(_commit, "MAX_HOLDERS", 4)


class FlakyStore(SpyStore):
    down = False

    def load(self, kind, key):
        if self.down:
            raise StoreError("down")
        return super().load(kind, key)


def policy_for(scope="conversation", **tuning):
    """The client's facts have no history to continue, and only `keep` credits their blocks to the holder."""
    tuning = {"unknown_reasoning": "keep", **tuning}
    models = {name: Model(boundary=boundary) for name, boundary in BOUNDARIES.items()}
    return new_policy(store=FlakyStore(), scope=scope, models=models, tuning=Tuning(**tuning))


class Client:
    """One conversation. A block's digest here is `issuer/number`, and the policy takes digests as opaque."""

    def __init__(self, policy, name="main", *, drops_old=False):
        self.policy, self.name, self.drops_old = policy, name, drops_old
        self.turns = []  # (blocks, whether the turn called a tool)
        self.issued = 0
        self.model = None
        self.since_switch = set()

    def facts(self):
        shown = self.turns
        if self.drops_old:
            shown = shown[max([at + 1 for at, (_, calls) in enumerate(shown) if not calls], default=0) :]
        return Facts(
            tail="result" if shown and shown[-1][1] else "closed",
            assistant_turns=len(self.turns),
            reasoning=tuple(block for blocks, _ in shown for block in blocks),
            latest_reasoning=len(shown[-1][0]) if shown else 0,
        )

    def ask(self, model, *, blind=False, **fields):
        """The decision, once it is known to send no block across a boundary. `sent` is what it does send."""
        self.policy.clock.now += 400  # idle, so that only a lock keeps the proposal out
        self.policy.store.down, facts = blind, self.facts()
        decision = decide(self.policy, model, facts=facts, identity=who(conversation=self.name), **fields)
        self.policy.store.down = False
        self.sent = set(facts.reasoning) - set(decision.foreign_reasoning)
        if not decision.rejected and not fields:
            assert {BOUNDARIES[block.digest.split("/")[0]] for block in self.sent} <= {BOUNDARIES[decision.model]}
        return decision

    def receive(self, decision, blocks=1, *, calls=False):
        assert self.policy.commit(decision) == "committed"
        if decision.model != self.model:
            self.model, self.since_switch = decision.model, set()
        new = [ReasoningBlock(f"{self.model}/{self.issued + number}", ()) for number in range(blocks)]
        self.issued += blocks
        self.turns.append((new, calls))
        self.since_switch.update(new)

    def talk(self, model, turns=1, **fields):
        for _ in range(turns):
            self.receive(self.ask(model), **fields)


@pytest.mark.usefixtures("small_bounds")
@pytest.mark.parametrize("scope", ["conversation", "session"])
@pytest.mark.parametrize("rewinds", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_no_block_crosses_a_boundary_and_the_holder_keeps_its_own(scope, rewinds, seed):
    chance, policy = random.Random(seed), policy_for(scope)
    clients = [Client(policy, f"c{number}", drops_old=number == 0) for number in range(3)]
    overtaken, kept, stripped = [], 0, 0
    for _ in range(300):
        client = chance.choice(clients)
        if rewinds and chance.random() < 0.08:
            del client.turns[chance.randint(0, len(client.turns)) :]
        model = chance.choice(list(BOUNDARIES)) if chance.random() < 0.15 or not client.model else client.model
        # The client gives up on this dispatch. It fails, or is committed long afterwards.
        abandoned = client.ask(chance.choice(list(BOUNDARIES)), blind=chance.random() < 0.3)
        blind = chance.random() < 0.1
        decision = client.ask(model, blind=blind)
        if decision.rejected:
            continue
        if not (rewinds or blind) and decision.model == client.model:
            # Once a client has dropped the first block since the switch, only its newest turn is sure to stay.
            owed = client.turns[-1][0] if client.drops_old else client.since_switch
            assert set(owed) & set(client.facts().reasoning) <= client.sent
        kept, stripped = kept + len(client.sent), stripped + len(decision.foreign_reasoning)
        client.receive(decision, chance.choice([0, 1, 1, 2]), calls=chance.random() < 0.5)
        if chance.random() < 0.2:
            overtaken.append(abandoned)
        if overtaken and chance.random() < 0.15:
            policy.commit(overtaken.pop(chance.randrange(len(overtaken))))
    assert min(kept, stripped) > 100
    assert any(holder.issuers.forgot for holder in policy.store.written[-1].holders.values())


def test_far_past_the_real_bound_exactly_the_old_model_s_blocks_go():
    client = Client(policy_for())
    client.talk("small", 100, blocks=4)
    client.talk("large", 100, blocks=4)
    client.ask("large")
    assert client.sent == client.since_switch
    assert len(client.sent) > _inference.MAX_BLOCKS
    sizes = [len(msgspec.json.encode(record)) for record in client.policy.store.written]
    assert sizes[-1] < sizes[70] * 1.2


@pytest.mark.usefixtures("small_bounds")
def test_a_rewind_into_a_forgotten_tool_loop_is_not_credited_to_the_holder():
    client = Client(policy_for())
    client.talk("small", calls=True)
    client.talk("small")
    client.talk("large", 10)
    del client.turns[1:]
    client.talk("large")
    client.ask("large")
    assert client.sent == set(client.turns[-1][0])


@pytest.mark.usefixtures("small_bounds")
def test_a_conversation_evicted_from_its_session_still_loses_foreign_blocks():
    client = Client(policy_for("session"))
    client.talk("small", 2)
    for number in range(5):
        Client(client.policy, f"c{number}").talk("large")
    for _ in range(2):
        decision = client.ask("large")
        assert [block.digest for block in decision.foreign_reasoning] == ["small/0", "small/1"]
        client.receive(decision)


def test_a_block_of_unknown_issuer_stays_until_a_boundary_is_crossed():
    client = Client(policy_for())
    client.turns = [([ReasoningBlock("small/imported", ())], False)]
    for model, stripped in [("small", 0), ("medium", 0), ("large", 1), ("small", 1)]:
        decision = client.ask(model)
        assert (decision.model, len(decision.foreign_reasoning)) == (model, stripped)
        client.receive(decision, blocks=0)


@pytest.mark.parametrize(("mode", "stripped"), [("apply", 1), ("observe", 0), ("bypass", 0)])
def test_only_apply_strips(mode, stripped):
    client = Client(policy_for())
    client.talk("small")
    assert len(client.ask("large", mode=mode).foreign_reasoning) == stripped


@pytest.mark.parametrize(("drops_old", "model"), [(False, "small"), (True, "large")])
def test_hold_lasts_while_the_holder_s_block_is_sent(drops_old, model):
    client = Client(policy_for(reasoning_state="hold"), drops_old=drops_old)
    client.talk("small")
    assert client.ask("large").model == model


def test_a_session_s_conversations_share_one_allowance():
    policy = policy_for("session")
    for number in range(_commit.MAX_HOLDERS + 20):
        Client(policy, f"c{number}").talk("small", 2, blocks=20)
    holders = policy.store.written[-1].holders.values()
    assert len(holders) == _commit.MAX_HOLDERS
    assert 0 < sum(len(holder.issuers.by_digest) for holder in holders) <= _inference.MAX_BLOCKS_IN_RECORD


@pytest.mark.parametrize("api", APIS)
def test_a_record_holds_no_text_and_no_signature(api):
    policy = policy_for()
    turn = Exchange(**dict.fromkeys(Exchange._fields, "SECRET"))
    for exchanges in ([], [turn]):
        facts = read_body(api, conversation(api, exchanges))
        policy.commit(decide(policy, "small", facts=facts))
    stored = msgspec.json.encode(policy.store.written[-1]).decode()
    assert facts.reasoning[0].digest in stored
    assert "SECRET" not in stored
