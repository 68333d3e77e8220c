"""Reads from a request's body what routes it: its model, and the ids that it names."""

import asyncio
import zlib

from harness.policy import api_error
from harness.proxy.batches import batch_in_body, batch_in_file
from harness.proxy.bodies import json_object
from harness.proxy.call import Call
from harness.proxy.forms import Part, parts_of
from harness.proxy.gemini_files import refuse_a_chosen_name


async def read_contents(call: Call, *, is_form: bool, checks_ids: bool) -> None:
    """Fills in the call from its `data`. A batch may be large, so a thread reads it. Raises `UnservedError`."""
    endpoint = call.endpoint
    if endpoint.is_geminis_upload and checks_ids:
        refuse_a_chosen_name(call, is_form=is_form)
    elif endpoint.takes_a_file and is_form:
        await _read_form(call, checks_ids)
    elif endpoint.takes_a_file and endpoint.kind == "make" and call.api == "gemini":
        return
    elif endpoint.has_history or call.data:
        call.body = json_object(call.data, call.api, must_be_read=checks_ids)
        call.is_json = True
        if endpoint.carries_requests:
            call.batch = await asyncio.to_thread(batch_in_body, call, must_be_read=checks_ids)


async def _read_form(call: Call, checks_ids: bool) -> None:
    names_a_model = call.endpoint.kind == "stateless"
    try:
        parts = parts_of(call.data, call.headers["content-type"])
    except ValueError as error:
        if checks_ids or names_a_model:
            raise api_error(call.api, 400, "bad_request", f"The body is not a valid multipart form: {error}.") from None
        return
    if names_a_model:
        call.form_part = _only(call, parts, "model")
        call.body = {"file_ids": [_text(call, part) for part in parts if "file_id" in part.name]}
        call.body["checksum"] = zlib.crc32(call.data)  # The guard tells two requests apart by their bodies.
        if call.form_part:
            call.body["model"] = _text(call, call.form_part)
    elif call.in_path("id"):
        # A form that adds a file to a container may name a stored file in place of its content.
        others = [part for part in parts if part.name != "file" and checks_ids]
        call.body = {"file_ids": [_text(call, part) or "an empty field" for part in others]}
    elif any(part.name == "purpose" and "batch" in _text(call, part).lower() for part in parts):
        call.form_part = _only(call, parts, "file")
        if call.form_part:
            content = call.form_part.value_in(call.data)
            call.batch = await asyncio.to_thread(batch_in_file, content, call.api, must_be_read=checks_ids)


def _only(call: Call, parts: list[Part], name: str) -> Part | None:
    """Of two, a backend might read the one that we did not."""
    found = [part for part in parts if part.name == name]
    if len(found) > 1:
        raise api_error(call.api, 400, "bad_request", f"The form has more than one {name}.")
    return found[0] if found else None


def _text(call: Call, part: Part) -> str:
    return part.value_in(call.data).decode(errors="replace")
