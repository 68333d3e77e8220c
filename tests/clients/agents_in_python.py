"""An agent in each Python framework, with its own defaults for retries: `python agents_in_python.py NAME TASK`."""

import asyncio
import sys
from pathlib import Path


def read(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


async def agents_sdk(task, session_in=lambda _: None):
    import agents

    settings = agents.ModelSettings(reasoning={"effort": "low"})
    agent = agents.Agent("reader", model="gpt-5", tools=[agents.function_tool(read)], model_settings=settings)
    session = session_in(agents)
    for said in (task, "And what else?") if session else (task,):
        run = agents.Runner.run_streamed(agent, said, session=session)
        async for _ in run.stream_events():
            pass
    return run.final_output


async def agents_sdk_conversation(task):
    return await agents_sdk(task, lambda agents: agents.OpenAIConversationsSession())


async def agents_sdk_compaction(task):
    def session_in(agents):
        return agents.OpenAIResponsesCompactionSession(
            "one", agents.SQLiteSession("one"), should_trigger_compaction=lambda _: True
        )

    return await agents_sdk(task, session_in)


async def pydantic_ai(task):
    import openai
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.deepseek import DeepSeekProvider

    model = OpenAIChatModel("deepseek-reasoner", provider=DeepSeekProvider(openai_client=openai.AsyncOpenAI()))

    async def listen(_, events):
        async for _ in events:
            pass

    agent = Agent(model, tools=[read], model_settings={"openai_reasoning_effort": "low"})
    return (await agent.run(task, event_stream_handler=listen)).output


async def langgraph(task):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic

    thinking = {"type": "enabled", "budget_tokens": 1024}
    model = ChatAnthropic(model="claude-sonnet-4-5", max_tokens=2048, thinking=thinking, streaming=True)
    return (await create_agent(model, [read]).ainvoke({"messages": [("user", task)]}))["messages"][-1].text


if __name__ == "__main__":
    print(asyncio.run(globals()[sys.argv[1]](sys.argv[2])))
