"""Outcome reports, through the calls that a router makes."""

import uuid

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.policy import Identity, Message, PolicyError, StoreError
from harness.safeguards import OutcomeReports
from harness.safeguards._activity import MAX_ACTIVE
from tests.policy.builders import decide, new_policy, serve, who
from tests.support import code_blocks


class Watched:
    """Passes calls on to a real store, under keys of its own, and can read back all that was touched."""

    def __init__(self, store):
        self.store, self.prefix, self.touched, self.down = store, uuid.uuid4().hex, {}, False

    def load(self, kind, key):
        return self.store.load(kind, self._key(kind, key))

    def update(self, kind, key, change):
        return self.store.update(kind, self._key(kind, key), change)

    def memory(self):
        return msgspec.json.encode([value for place in self.touched if (value := self.store.load(*place))])

    def _key(self, kind, key):
        if self.down:
            raise StoreError("down")
        self.touched[kind, self.prefix + key] = None
        return self.prefix + key


def work(policy, session, directory="", model="small", tenant=""):
    history = [Message(role="user", text=f"{directory}/a.py {directory}/b.py")]
    decision = serve(policy, model, identity=who(session))
    return OutcomeReports(policy, tenant=tenant).track(who(session), decision, history)


def fail(policy, directory="", tenant="", command="pytest"):
    return OutcomeReports(policy, tenant=tenant).submit(command=command, exit_code=1, directory=directory)


def test_the_directory_is_found_inside_code_assist_s_envelope():
    policy, contents = new_policy(), [{"role": "user", "parts": [{"text": "Merge /srv/shop/a.py into /srv/shop/b.py"}]}]
    OutcomeReports(policy).track(who(), serve(policy, "small"), {"request": {"contents": contents}})
    assert [fail(policy, directory).result for directory in ("/srv/blog", "/srv/shop")] == ["refused", "recorded"]


def test_each_result_has_its_http_status(store):
    policy = new_policy(store=Watched(store))
    receipts = [fail(policy), fail(policy, command="ls")]
    work(policy, "shop", "/srv/shop")
    receipts += [fail(policy, "/opt")]
    work(policy, "blog", "/srv/blog")
    receipts += [fail(policy), fail(policy, "/srv/shop")]
    policy.store.down = True
    receipts += [fail(policy, "/srv/shop")]
    assert [(receipt.result, receipt.reason, receipt.http_status) for receipt in receipts] == [
        ("refused", "nobody_active", 404),
        ("ignored", "not_a_check", 200),
        ("refused", "directory_conflicts", 404),
        ("refused", "ambiguous", 409),
        ("recorded", "", 200),
        ("refused", "store_unavailable", 503),
    ]
    policy.store.down = False
    assert [policy.recall(who(session)).outcomes for session in ("shop", "blog")] == [("no_progress",), ()]


def test_a_report_stays_within_its_tenant(store):
    policy = new_policy(store=store)
    work(policy, "ours", "/srv/app", tenant="a")
    work(policy, "theirs", "/srv/app", tenant="b")
    assert fail(policy, "/srv/app", tenant="a").identity == who("ours")
    assert fail(policy, "/srv/app").reason == "nobody_active"


def test_only_a_committed_decision_is_tracked_and_only_once(store):
    policy = new_policy(store=Watched(store))
    reports, decision = OutcomeReports(policy), decide(policy, "small")
    assert not reports.track(who(), decision, [])
    policy.commit(decision)
    policy.store.down = True
    assert not reports.track(who(), decision, [])
    policy.store.down = False
    assert [reports.track(who(), decision, []) for _ in range(2)] == [True, False]


def test_a_full_index_refuses_until_what_it_dropped_has_lapsed(store):
    policy = new_policy(store=store)
    for number in range(MAX_ACTIVE):
        work(policy, f"s{number}", f"/srv/{number}")
    assert fail(policy, "/srv/0").identity == who("s0")
    policy.clock.now += 100
    work(policy, "rival", "/srv/0", model="large")
    policy.clock.now += 20
    assert fail(policy, "/srv/0").reason == "ambiguous"
    policy.clock.now += 1
    assert fail(policy, "/srv/0").identity == who("rival")


def test_a_record_that_was_replaced_takes_no_outcome(store):
    policy = new_policy(store=store)
    work(policy, "s")
    policy.clock.now += 100_000
    serve(policy, "large")
    policy.clock.now -= 100_000
    assert fail(policy).reason == "nobody_active"
    assert policy.recall(who()).outcomes == ()


def test_the_store_holds_no_text_of_a_message_or_a_report(store):
    policy = new_policy(store=Watched(store), scope="session")
    reports, identity = OutcomeReports(policy), Identity(session="s")
    body = {"messages": [{"role": "user", "content": "secret /srv/app/secret.py /srv/app/secret.md"}]}
    reports.track(identity, serve(policy, "small", identity=identity), body)
    assert reports.submit(command="pytest -k secret", exit_code=1, output="secret").result == "recorded"
    assert b'["srv","app"]' in policy.store.memory()
    assert b"secret" not in policy.store.memory()


@pytest.mark.parametrize(("field", "value"), [("command", None), ("exit_code", "0"), ("output", b""), ("directory", 1)])
def test_a_field_of_the_wrong_type_is_named(field, value):
    with pytest.raises(PolicyError, match=field):
        OutcomeReports(new_policy()).submit(**{"command": "pytest", "exit_code": 0, field: value})


def test_a_refused_or_ignored_report_leaves_memory_identical(store):
    places = st.sampled_from(["", "/srv", "/srv/shop", "/srv/blog", "/opt"])
    turns = st.tuples(st.sampled_from("abc"), places, st.sampled_from(["small", "large"]))
    reports = st.tuples(st.sampled_from([0, 0, 60, 121]), places, st.sampled_from(["pytest", "make", "ls"]))
    reasons = set()

    @settings(max_examples=40)
    @given(st.lists(st.tuples(turns, reports), min_size=1, max_size=5))
    def check(rounds):
        policy = new_policy(store=Watched(store))
        for turn, (wait, directory, command) in rounds:
            work(policy, *turn)
            policy.clock.now += wait
            before = policy.store.memory()
            receipt = fail(policy, directory, command=command)
            reasons.add(receipt.reason)
            assert (policy.store.memory() == before) == (receipt.result != "recorded")

    check()
    assert reasons == {"", "not_a_check", "ambiguous", "nobody_active", "directory_conflicts"}


def test_the_manual_s_example_runs(capsys):
    (example,) = [block for block in code_blocks("docs/reference/safeguards.md", "python") if "OutcomeReports" in block]
    exec(example, {})
    assert capsys.readouterr().out == "recorded no_progress s1 200\n"


def test_two_users_in_one_directory_are_told_apart_only_by_an_identity():
    policy = new_policy()
    for session in ("one", "other"):
        work(policy, session, "/srv/app")
    reports, run = OutcomeReports(policy), {"command": "pytest", "exit_code": 1, "directory": "/srv/app"}
    assert reports.submit(**run).reason == "ambiguous"
    assert reports.submit(**run, identity=Identity(session="one", tenant="acme")).reason == "nobody_active"
    assert reports.submit(**run, identity=Identity(session="one")).identity.session == "one"
    assert [policy.recall(who(session)).outcomes for session in ("one", "other")] == [("no_progress",), ()]


@pytest.mark.parametrize("command", ["just test", "./scripts/test.sh", "python manage.py test", "./verify all"])
def test_a_project_s_own_runner_counts_or_can_be_made_to(command):
    policy = new_policy()
    work(policy, "s")
    plain, told = (
        OutcomeReports(policy, checks=checks).submit(command=command, exit_code=0) for checks in ([], ["./verify *"])
    )
    assert (plain.result, told.result) == ("ignored" if "verify" in command else "recorded", "recorded")
