"""Writes a counterexample as a corpus file that is ready to run."""

import io
from typing import Any

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from harness.audit.explorer import LIVENESS, Counterexample, replay
from harness.audit.moves import MODELS
from harness.corpus import native
from harness.corpus.steps.base import BaseStep
from harness.replay.ledger import Witnessed
from harness.targets import PolicyTarget

_OPTIONAL = {"conversation": "main", "advance_seconds": 0, "previous_response_id": "", "dispatch": "ok"}


def corpus_file(found: Counterexample) -> bytes:
    """It expects what the real policy does. A broken invariant fails its step whatever is expected."""
    scenario, violation = found.scenario, found.violation
    witnessed = replay(scenario, PolicyTarget())
    steps = [_step(step, seen) for step, seen in zip(scenario.steps, witnessed, strict=True)]
    if violation.invariant == LIVENESS:
        steps[-1]["expected"] = _flow(_expected(witnessed[-1], witnessed[-1].turn.proposal))
    document = {
        "schema_version": native.VERSION,
        "missing_coverage": ["This is one counterexample; give it a released twin before it joins a corpus."],
        "models": _flow({model: {} for model in MODELS}),
        "scenarios": [
            {
                "id": f"counterexample-{violation.invariant.replace('_', '-')}",
                "description": f"The shortest sequence found that breaks {violation.invariant}: {violation.detail}.",
                "scope": scenario.config.scope,
                "steps": steps,
            }
        ],
    }
    yaml, text = YAML(), io.BytesIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1000
    yaml.dump(document, text)
    return text.getvalue()


def _flow(mapping: dict[str, Any]) -> CommentedMap:
    styled = CommentedMap(mapping)
    styled.fa.set_flow_style()
    return styled


def _step(step: BaseStep, seen: Witnessed) -> dict[str, Any]:
    written = msgspec.to_builtins(step)
    return {
        "id": step.id,
        **{name: written[name] for name, default in _OPTIONAL.items() if written[name] != default},
        "append_messages": [_flow(message) for message in written["append_messages"]],
        "scores": _flow(written["scores"]),
        "expected": _flow(_expected(seen, seen.answer.model)),
    }


def _expected(seen: Witnessed, model: str) -> dict[str, Any]:
    before = seen.previous_model
    if not before:
        category = "baseline"
    elif before not in seen.turn.candidates:
        category = "boundary"
    else:
        category = "opportunity" if model != before else "blocked" if seen.bound else "hold"
    return {**({"model": model} if model else {"rejected": True}), "category": category}
