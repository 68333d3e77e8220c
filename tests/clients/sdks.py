"""A streamed tool loop in each API of the official SDKs. Each finds its URL and its key in the environment."""

import anthropic
import openai

from tests.clients.programs import NOTE, RETRIES, TASK

ASK = {"role": "user", "content": TASK}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def chat():
    history, tools = [ASK], [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
    with openai.OpenAI(max_retries=RETRIES) as client:
        while True:
            with client.chat.completions.stream(model="gpt-5", messages=history, tools=tools) as events:
                message = events.get_final_completion().choices[0].message
            if not message.tool_calls:
                return message.content
            result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": NOTE}
            history += [message.model_dump(exclude_none=True), result]


def responses():
    history, tools = [ASK], [{"type": "function", "name": "read", "parameters": SCHEMA}]
    options = {"model": "gpt-5", "tools": tools, "reasoning": {"effort": "low"}, "stream": True}
    with openai.OpenAI(max_retries=RETRIES) as client:
        while True:
            *_, last = client.responses.create(input=history, **options)
            # The SDK raises nothing for a response that failed.
            if last.response.error:
                raise RuntimeError(last.response.error)
            call = last.response.output[-1]
            if call.type != "function_call":
                return last.response.output_text
            result = {"type": "function_call_output", "call_id": call.call_id, "output": NOTE}
            history += [*last.response.output, result]


def messages():
    history, tools = [ASK], [{"name": "read", "input_schema": SCHEMA}]
    options = {"model": "claude-opus-5-5", "max_tokens": 2048, "tools": tools, "thinking": {"type": "adaptive"}}
    with anthropic.Anthropic(max_retries=RETRIES) as client:
        while True:
            with client.messages.stream(messages=history, **options) as events:
                content = events.get_final_message().content
            if content[-1].type != "tool_use":
                return content[-1].text
            result = {"type": "tool_result", "tool_use_id": content[-1].id, "content": NOTE}
            history += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
