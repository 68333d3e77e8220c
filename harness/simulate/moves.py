"""What a simulated agent does next. Each move adds one step, or nothing where it makes no sense."""

from collections.abc import Callable

from harness.simulate.draft import Draft
from harness.simulate.plan import RELEASE

_MAX_ROUNDS = 400


def _ask(draft: Draft, kind: str, **fields: object) -> None:
    draft.add(kind, calls=draft.coin(0.6), says=f"Do task {len(draft.moves) + 1}.", **fields)


def opening(draft: Draft) -> None:
    draft.ids["main"] = {"session": draft.new_id(), "conversation": draft.new_id()} if draft.has_odd_ids else {}
    _ask(draft, "ask", **draft.ids["main"])


def _go_on(draft: Draft) -> None:
    if not draft.is_in_loop:
        _ask(draft, "ask")
    elif draft.coin(0.4):
        draft.add("answer", calls=False)
    else:
        rounds = draft.heavy(1, _MAX_ROUNDS)
        draft.add("loop", calls=True, **({"repeat": rounds} if rounds > 1 else {}))


def _chat(draft: Draft) -> None:
    draft.add("chat", calls=False, says="Tell me more.", repeat=draft.heavy(2, _MAX_ROUNDS // 4))


def _interject(draft: Draft) -> None:
    if draft.is_in_loop:
        _ask(draft, "interject")


def _side_call(draft: Draft) -> None:
    caller = draft.thread
    draft.add("side-call", calls=False, says="Name this chat.", **draft.branch("side"))
    draft.thread = caller


def _helper(draft: Draft) -> None:
    _ask(draft, "helper", **draft.branch("helper"))


def _sub_agent(draft: Draft) -> None:
    _ask(draft, "sub-agent", **draft.branch("agent", agent=draft.new_id()))


def _delegate(draft: Draft) -> None:
    caller = draft.ids[draft.thread]
    parent = caller.get("agent") or caller.get("conversation", "main")
    _ask(draft, "delegate", **draft.branch("delegate", agent=draft.new_id(), parent=parent))


def _conversation(draft: Draft) -> None:
    _ask(draft, "conversation", **draft.branch("conversation", conversation=draft.new_id()))


def _tenant(draft: Draft) -> None:
    _ask(draft, "tenant", **draft.branch("tenant", tenant=draft.new_id()))


def _other_thread(draft: Draft) -> None:
    if others := [name for name in draft.ids if name != draft.thread]:
        draft.thread = draft.chance.choice(others)
        _go_on(draft)


def _earlier(draft: Draft) -> str:
    """Draws an earlier step of this thread, most often a recent one."""
    own = [step for step in draft.steps if step.get("thread", "main") == draft.thread]
    return str(own[-draft.heavy(1, len(own))]["id"])


def _rewind(draft: Draft) -> None:
    draft.add("rewind", calls=draft.coin(), after=_earlier(draft))


def _regenerate(draft: Draft) -> None:
    draft.add("regenerate", calls=draft.coin(), again=_earlier(draft))


def _fork(draft: Draft) -> None:
    after = _earlier(draft)
    draft.add("fork", calls=draft.coin(), after=after, **draft.branch("fork"))


def _resume(draft: Draft) -> None:
    after = _earlier(draft)
    draft.add("resume", calls=draft.coin(), after=after, **draft.branch("resume", session=draft.new_id()))


def _release(draft: Draft) -> None:
    # Session scope, an enforcing gate without outcomes and a hold on reasoning may each rightly prevent a switch.
    plan = draft.plan
    is_gated = plan.get("progress_gate", {}).get("mode") == "enforce"
    if not ("scope" in plan or is_gated or "reasoning_state" in plan.get("tuning", {})):
        draft.moves.append({"id": f"{RELEASE}-{len(draft.moves) + 1}"})


GO_ON = "next turn"
MOVES: dict[str, tuple[float, Callable[[Draft], None]]] = {
    GO_ON: (14, _go_on),
    "long chat": (0.5, _chat),
    "message in a loop": (2, _interject),
    "side call": (1.5, _side_call),
    "sub-agent under the same ids": (1, _helper),
    "sub-agent with an id": (1, _sub_agent),
    "delegate": (1, _delegate),
    "other conversation": (1, _conversation),
    "other tenant": (0.5, _tenant),
    "back to another thread": (5, _other_thread),
    "rewind": (1, _rewind),
    "regenerated answer": (1, _regenerate),
    "fork": (1, _fork),
    "resume under new ids": (1, _resume),
    "release": (0.5, _release),
}
"""Each move has its weight, and the function that adds it."""
