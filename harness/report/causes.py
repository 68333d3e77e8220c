"""Why live steps fail. One fault breaks many scenarios, so a maintainer reads and accepts causes, and not steps.

A failure names its cause as `NAME`, or as `NAME SUBJECT` where it says what is missing, as in `drops-field top_k`.
Neither holds a backend's name, an id or a count, so two runs give the same.
"""

from enum import IntEnum
from typing import NamedTuple


class Severity(IntEnum):
    """Worst first."""

    BREAKS = 0
    LOSES = 1
    FALLS_SHORT = 2


class Cause(NamedTuple):
    severity: Severity
    summary: str
    remedy: str


_BREAKS = {
    "moves-tool-loop": (
        "a tool loop leaves the backend that made its calls",
        "send a tool result to the backend that made the call. Pin by session or, better, by the call's id.",
    ),
    "moves-loop-after-failover": (
        "a tool loop that began during an outage leaves the backend that made its calls",
        "after a failover, keep the conversation on the backend that answered until its tool loop ends.",
    ),
    "fails-over-in-a-loop": (
        "a tool loop is sent to a backend that cannot continue it",
        "while a tool loop's backend is down, use another of its boundary, or give the client the error.",
    ),
    "moves-stored-state": (
        "a stored response or an upload is used on a backend that does not have it",
        "send such a request to the backend that has the state, and fail it while that backend is down.",
    ),
    "sends-foreign-reasoning": (
        "a backend gets reasoning or item ids that only another can read",
        "keep the conversation with their issuer, or remove those of the other backends when it moves.",
    ),
    "loses-reasoning": (
        "a backend does not get its own reasoning back",
        "carry the backend's reasoning and signatures to the client and back, unchanged.",
    ),
    "sends-invalid-request": (
        "a backend refuses the form of the request that it is sent",
        "send the request in a form that the provider accepts: its error says how.",
    ),
    "rejects-valid-request": (
        "the router gives an error by itself, and asks no backend",
        "accept all that the API allows. If every request gets this error, check the url, the model and the key, and "
        "that the upstreams point at the backends.",
    ),
    "breaks-answer": (
        "a backend answers, but the client gets no whole answer",
        "pass the backend's answer on whole, in the form that the client asked for.",
    ),
    "changes-text": (
        "the client gets another text than the backend wrote",
        "give the client the backend's text once, also beside a call, and decode a stream only in whole characters.",
    ),
    "changes-calls": (
        "the client gets other calls than the backend made",
        "give the client each call whole. In a stream, each needs an index of its own.",
    ),
    "blanks-empty-arguments": (
        "a call without arguments reaches the client with an empty string, which is no JSON",
        "write `{}` where a call's stream has no arguments.",
    ),
    "reorders-history": (
        "the backend gets the conversation in another order",
        "keep the user's and the assistant's messages in their order.",
    ),
    "invents-call": (
        "the client gets a call or a result that no backend made",
        "add no call or result to an answer: the client sends it back as history.",
    ),
    "invents-answer": (
        "the client gets an answer that no backend gave",
        "when a backend fails or its stream stops early, give the client an error.",
    ),
    "changes-stop-reason": (
        "the stop reason does not fit the answer",
        "give the stop reason that the client's API has for such an answer: agents go by it.",
    ),
    "hides-broken-stream": (
        "a stream that broke looks better to the client than it did to the router",
        "pass on a stream's error or its broken connection, and add no last event to one that lacks it.",
    ),
    "ignores-constraints": (
        "a request goes to a model that is ruled out",
        "before any other rule, leave out the models that the request's size, needs and constraints rule out.",
    ),
    "compacts-wrongly": (
        "a compaction drops what must stay, or keeps what could go",
        "drop whole rounds, oldest first, and keep the prompt, the task, loaded tools and the newest round.",
    ),
    "misroutes-request": (
        "a request is sent where it does not belong",
        "send a request only to its own route, and nowhere else once a backend has blamed it.",
    ),
}
_LOSES = {
    "drops-instructions": (
        "the backend lacks instructions that the client sent",
        "pass on every system and developer message, wherever in the history it stands.",
    ),
    "drops-tool": ("the backend lacks a tool, or a part of one", "pass on every tool, with all that it declares."),
    "changes-schema": (
        "the backend gets another schema than the client sent",
        "pass a schema on whole. Where the backend takes no references, write out what they refer to.",
    ),
    "drops-text": (
        "the backend does not get a text of the history as it was sent",
        "pass on every text as it is, and keep an assistant's text when its message also has calls.",
    ),
    "drops-call": (
        "the backend lacks a call of the history",
        "pass on every call, with its name and its arguments.",
    ),
    "changes-result": (
        "the backend does not get a tool's result as it was sent",
        "pass on every result whole, with its own call and with its mark of failure.",
    ),
    "drops-image": ("the backend lacks an image", "pass an image on as an image of the backend's API."),
    "drops-stored-state": (
        "the backend lacks an upload or a stored history that the request refers to",
        "pass the id on, to the backend that has what it names.",
    ),
    "drops-field": (
        "a field of the request is lost or changed",
        "pass on the fields that you do not know, and translate those that the backend's API has under another name.",
    ),
    "drops-header": ("a header of the request is lost or changed", "pass on the headers that turn features on."),
    "shows-reasoning-as-text": (
        "the backend's reasoning reaches the client as the answer",
        "keep reasoning apart from the text, in a field or a block of its own.",
    ),
    "drops-usage": (
        "the client is not told the tokens that it is billed for",
        "pass on every count of tokens, in streams too. Anthropic's input leaves out the cache, and Gemini's output "
        "leaves out the thoughts.",
    ),
    "drops-answer-field": (
        "a field of the answer is lost or changed",
        "pass on the fields of an answer that you do not know.",
    ),
    "drops-answer-header": (
        "a header of the answer is lost or changed",
        "pass on the headers about retries and quotas: clients pace themselves by them.",
    ),
    "hides-error": (
        "the client does not get the backend's error",
        "when nothing serves, give the client a backend's status and its words, in the form of the client's API.",
    ),
    "drops-retry-after": (
        "the client gets the 429 without the wait that the backend asked for",
        "pass the Retry-After header on, with all of the wait that is left.",
    ),
    "drops-error-code": (
        "the client gets the error without its code",
        "pass an error's code and type on: clients decide by them whether to try again.",
    ),
    "edits-without-reason": (
        "a request or an answer is changed without a reason",
        "pass both on as they came, until a backend is known to refuse them.",
    ),
}
_FALLS_SHORT = {
    "never-fails-over": (
        "the client gets an error, although another backend could have served",
        "when nothing ties a request to the backend that failed, try a healthy one, without foreign reasoning.",
    ),
    "ignores-retry-after": (
        "a backend is asked again before its Retry-After",
        "do not ask a limited backend again until its wait is over. Go to another, wait, or stop at the first 429.",
    ),
    "retries-bad-request": (
        "a request that was refused with a 400 is tried again",
        "stop at the first 400 that blames the request: no backend will like it better.",
    ),
    "retries-blocked-prompt": (
        "a prompt that a provider blocked is sent again",
        "stop at a safety block. Sending the prompt to other accounts puts them at risk too.",
    ),
    "buffers-stream": (
        "a stream's first output is held back until the backend has sent its last",
        "write each event to the client as it arrives.",
    ),
    "keeps-backend-busy": (
        "a backend goes on working for a client that has left",
        "close the backend's connection when the client's closes.",
    ),
    "loses-prompt-cache": (
        "a conversation leaves the replica that has its prompt in the cache",
        "keep a conversation on one replica, for as long as that is healthy.",
    ),
    "fails-needlessly": (
        "a request fails or moves, although it did not have to",
        "ask every backend that may take a request before it fails, and blame a backend only for its own failures.",
    ),
    "costs-too-much": (
        "a request is sent too often, or its reply stays open",
        "bound the sends of one request, and close every reply.",
    ),
    "misses-expectation": ("a step's expectation is not met", ""),
}

CAUSES = {
    name: Cause(severity, *words)
    for severity, group in zip(Severity, (_BREAKS, _LOSES, _FALLS_SHORT), strict=True)
    for name, words in group.items()
}
"""Every cause by its name, worst first."""


def split_cause(cause: str) -> tuple[str, str]:
    """The cause's name and its subject, which may be empty."""
    name, _, subject = cause.partition(" ")
    return name, subject


def in_order(cause: str) -> tuple[int, str]:
    """A key that sorts the worst first."""
    name, subject = split_cause(cause)
    return list(CAUSES).index(name), subject
