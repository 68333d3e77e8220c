"""The ids in the requests that have no history, and in their answers: files, containers and conversations."""

from collections.abc import Mapping
from urllib.parse import parse_qs, urlsplit

from harness.policy.errors import BodyError
from harness.policy.wire import read_body
from harness.policy.wire.access import Body, lenient


def ids_named_in(body: Body) -> list[str]:
    """The stored state that the body asks for. Items that cannot be read raise `BodyError`."""
    skills = [lenient(skill, "skill_id") for skill in lenient(body, "skills", kind=list)]
    named = [body.get("file_id"), *lenient(body, "file_ids", kind=list)]
    named += [skill for skill in skills if not skill.startswith("openai-")]
    try:
        named += read_body("openai-responses", {"input": body.get("items") or []}).stored_ids
    except BodyError as error:
        raise BodyError(("items", *error.path[1:]), error.problem) from None
    return [name.strip() for name in named if isinstance(name, str) and name.strip()]


def ids_made_by(answer: object) -> list[str]:
    """The names of what an upload, or any other request that makes something, has made."""
    names = (lenient(answer, "id"), lenient(answer, "file", "name"), lenient(answer, "file", "uri"))
    return [name for name in names if name]


def upload_ids_in(headers: Mapping[str, str]) -> list[str]:
    """Gemini takes a file in two requests. The answer to the first names the URL of the second."""
    return parse_qs(urlsplit(headers.get("x-goog-upload-url", "")).query).get("upload_id", [])
