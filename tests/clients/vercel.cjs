// An agent in Vercel's AI SDK: node vercel.cjs TASK
const { readFileSync } = require("node:fs");
const { createAnthropic } = require("@ai-sdk/anthropic");
const { stepCountIs, streamText, tool } = require("ai");
const { z } = require("zod");

const anthropic = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` });
streamText({
  model: anthropic("claude-sonnet-4-5"),
  prompt: process.argv[2],
  providerOptions: { anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } } },
  stopWhen: stepCountIs(9),
  tools: {
    read: tool({ inputSchema: z.object({ path: z.string() }), execute: ({ path }) => readFileSync(path, "utf8") }),
  },
}).text.then(console.log);
