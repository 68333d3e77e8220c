"""A coding agent in the Agents SDK, which can write a file: `python fixer.py TASK`."""

import sys
from pathlib import Path

import agents


@agents.function_tool
def write(path: str, content: str) -> str:
    """Write a file."""
    Path(path).write_text(content)
    return "It is written."


if __name__ == "__main__":
    print(agents.Runner.run_sync(agents.Agent("fixer", model="gpt-5", tools=[write]), sys.argv[1]).final_output)
