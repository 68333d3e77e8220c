"""A tool loop with reasoning in each official SDK. Each function sends its two requests to the two URLs.

`connect` makes the SDK's client for a URL.
"""

import anthropic
import openai
from google import genai
from google.genai import errors, types

ASK = {"role": "user", "content": "Read the file."}
SCHEMA = {"type": "object", "properties": {}}


def _openai(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0)


def _anthropic(url):
    return anthropic.Anthropic(base_url=url, api_key="any", max_retries=0)


def _genai(url):
    return genai.Client(api_key="any", vertexai=False, http_options=types.HttpOptions(base_url=url))


def chat(first, second, stream, connect=_openai):
    def send(url, messages):
        tools = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
        options = {"model": "agent", "messages": messages, "tools": tools, "reasoning_effort": "low"}
        with connect(url) as client:
            if not stream:
                return client.chat.completions.create(**options).choices[0].message
            with client.chat.completions.stream(**options) as events:
                return events.get_final_completion().choices[0].message

    message = send(first, [ASK])
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "ok"}
    return send(second, [ASK, message.model_dump(exclude_none=True), result]).content


def responses(first, second, stream, connect=_openai):
    def send(url, items):
        tools = [{"type": "function", "name": "read", "parameters": SCHEMA}]
        options = {"model": "agent", "input": items, "tools": tools, "reasoning": {"effort": "low"}}
        with connect(url) as client:
            if not stream:
                return client.responses.create(**options)
            with client.responses.stream(**options) as events:
                return events.get_final_response()

    reasoning, call = send(first, [ASK]).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "ok"}
    return send(second, [ASK, reasoning, call, result]).output_text


def messages(first, second, stream, connect=_anthropic):
    def send(url, history):
        options = {"model": "agent", "max_tokens": 2048, "messages": history, "thinking": {"type": "adaptive"}}
        options["tools"] = [{"name": "read", "input_schema": SCHEMA}]
        with connect(url) as client:
            if not stream:
                return client.messages.create(**options).content
            with client.messages.stream(**options) as events:
                return events.get_final_message().content

    thinking, call = send(first, [ASK])
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "ok"}]}
    return send(second, [ASK, {"role": "assistant", "content": [thinking, call]}, result])[-1].text


def gemini(first, second, stream, connect=_genai):
    def send(url, contents):
        tools = [types.Tool(function_declarations=[types.FunctionDeclaration(name="read")])]
        config = types.GenerateContentConfig(tools=tools, thinking_config=types.ThinkingConfig(include_thoughts=True))
        options = {"model": "agent", "contents": contents, "config": config}
        with connect(url) as client:
            models = client.models
            chunks = list(models.generate_content_stream(**options)) if stream else [models.generate_content(**options)]
        return [part for chunk in chunks for part in chunk.parts]

    ask = types.UserContent(ASK["content"])
    parts = send(first, [ask])
    result = types.Part.from_function_response(name=parts[-1].function_call.name, response={"output": "ok"})
    answer = send(second, [ask, types.ModelContent(parts), types.UserContent([result])])
    return "".join(part.text for part in answer if not part.thought)


REFUSALS = {
    chat: openai.BadRequestError,
    responses: openai.BadRequestError,
    messages: anthropic.BadRequestError,
    gemini: errors.ClientError,
}
