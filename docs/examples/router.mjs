// A router that follows the proposal, unless a tool loop or a provider's state binds the request to its last model.
//   routing-harness run --target "exec:node router.mjs"
import { createInterface } from "node:readline";

const capabilities = {
  evidence: "router.mjs, the Node.js example",
  honours: [
    "messages", "previous_response_id", "candidates",
    "failed_dispatch", "cancelled_dispatch", "agent", "missing_identity",
  ],
  reports: ["previous_model", "owner"],
};
const owners = new Map();

function inToolLoop(messages) {
  const [before, last] = [{}, {}, ...messages.filter(({ role }) => role !== "system" && role !== "developer")].slice(-2);
  return Boolean(last.tool_call_id) || (last.role === "user" && before.role === "tool");
}

function route(turn) {
  const [session, conversation, agent] = ["session", "conversation", "agent"].map((id) => turn.identity[id]?.trim());
  const key = session && conversation && JSON.stringify([session, conversation, agent || ""]);
  const previous = owners.get(key) ?? "";
  let model = turn.proposal;
  if (previous && (inToolLoop(turn.messages) || turn.previous_response_id.trim())) {
    model = turn.candidates.includes(previous) ? previous : ""; // No other model can continue, so reject.
  }
  if (key && model && turn.dispatch === "ok") owners.set(key, model);
  return { kind: "turn", model, previous_model: previous, owner: owners.get(key) ?? "" };
}

function reply(call) {
  if (call.type === "hello") return { type: "capabilities", protocol: "routing-harness-target.v1", capabilities };
  if (call.type === "event") return { type: "answer", answer: route(call.event) };
  owners.clear();
  return { type: "ready" };
}

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  console.log(JSON.stringify({ id: call.id, ...reply(call) }));
}
