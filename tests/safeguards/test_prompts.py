"""Prompt segments, through the calls that a router makes."""

import msgspec
import pytest

from harness.policy import PolicyError
from harness.safeguards import PromptTracer, Segment, TracedSegment, compile_prompt, system_prompt
from harness.safeguards._prompts import _Hashes, _key
from tests.policy.builders import decide, new_policy, serve, who
from tests.support import code_blocks

IDS = ["L1", "L2", "L3"]
L1, L2, L3 = (
    Segment(id="L1", text="abc"),
    Segment(id="L2", text="Never push.", version="2b"),
    Segment(id="L3", text="é"),
)


def traced(tracer, *segments):
    prompt = compile_prompt(segments)
    return tracer.trace(who(), prompt.text, prompt.manifest)


def test_the_compiler_reads_its_segments_once():
    prompt = compile_prompt(iter([L1, L2]))
    assert (prompt.text, prompt.manifest) == ("abc\n\nNever push.", (L1, L2))
    assert compile_prompt([L1, L2], separator="|").text == "abc|Never push."


def test_a_segment_is_traced_with_its_version_hash_and_size(store):
    first, second, third = traced(PromptTracer(new_policy(store=store), IDS), L1, L2, L3).segments
    # The SHA-256 of "abc" is the standard's own example.
    assert first == TracedSegment(id="L1", version=1, sha256="ba7816bf8f01cfea", characters=3, tokens=0)
    assert (second.version, second.characters, second.tokens, third.characters) == ("2b", 11, 2, 1)


@pytest.mark.parametrize(
    ("manifest", "violation"),
    [
        ([], "L1 is missing"),
        ([L1, L3], "L2 is missing"),
        ([L1, L2], "L3 is missing"),
        ([L1, L2, L3, Segment(id="L9", text="abc")], "L9 is not a declared segment"),
        ([L1, L1, L2, L3], "L1 is repeated"),
        ([L1, L3, L2], "L3 is out of order: L2 comes first"),
        ([Segment(id="L1", text=" "), L3], "L1 is blank"),
        ([L1, Segment(id="L2", text="never push.")], "L2 is not in the delivered prompt"),
    ],
)
def test_the_warning_names_the_first_violation(manifest, violation):
    trace = PromptTracer(new_policy(), IDS).trace(who(), "abc Never push. é", manifest)
    assert (trace.channel, trace.segments, trace.warning) == ("pack-only", (), f"the manifest is refused: {violation}")


def test_a_change_counts_from_the_commit_and_is_named_in_the_explanation(store):
    policy = new_policy(store=store)
    tracer, edited = PromptTracer(policy, IDS), Segment(id="L2", text="Push often.")
    first, decision = traced(tracer, L1, L2, L3), decide(policy, "small")
    assert not tracer.commit(who(), decision, first)
    assert traced(tracer, L1, edited, L3).changed == ()
    policy.commit(decision)
    assert [tracer.commit(who(), decision, first) for _ in range(2)] == [True, False]
    trace = traced(PromptTracer(policy, IDS), L1, edited, L3)
    assert trace.changed == ("L2",)
    assert "prompt segment L2 changed" in decide(policy, "small", cold_cache=trace.cold_cache).explanation


def test_the_store_holds_hashes_and_no_text(store):
    policy = new_policy(store=store)
    tracer = PromptTracer(policy, IDS)
    tracer.commit(who(), serve(policy, "small"), traced(tracer, L1, L2, L3))
    stored = msgspec.json.encode(store.load(_Hashes, _key(who())))
    assert b"ba7816bf8f01cfea" in stored
    assert b"push" not in stored


@pytest.mark.parametrize("ids", [[], "L1", ["L1", "L1"]])
def test_the_declared_ids_are_a_list_without_repeats(ids):
    with pytest.raises(PolicyError, match="segment_ids"):
        PromptTracer(new_policy(), ids)


def test_the_prompt_is_found_inside_code_assist_s_envelope():
    body = {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": []}
    assert system_prompt({"project": "p", "request": body}) == system_prompt(body) == "Be brief."


def test_the_manual_s_example_runs(capsys):
    (example,) = [block for block in code_blocks("docs/reference/safeguards.md", "python") if "PromptTracer" in block]
    exec(example, {})
    assert capsys.readouterr().out == "native-l0 ()\nnative-l0 ('rules',)\n"
