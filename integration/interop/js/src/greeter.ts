// An agent that takes only the gateway's tokens, and answers with its caller's name and
// key. "ask" needs a second turn. It prints its URL, and ends when its standard input does.
import { randomUUID } from "node:crypto";
import { Task, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor } from "@a2a-js/sdk/server";
import { caller, verifier } from "hopgate-forward/verify";
import { agent10 } from "./agent10.js";
import { serve } from "./serve.js";

const { GATEWAY: gateway = "", WORKSPACE: workspace = "" } = process.env;
const agent = "middle";

const executor: AgentExecutor = {
  execute({ taskId, contextId, userMessage }, bus) {
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } })));
    const message = { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text: [caller()?.name, caller()?.key].join(" ") }] };
    const status = userMessage.parts[0]?.content?.value === "ask" ? { state: "TASK_STATE_INPUT_REQUIRED" } : { state: "TASK_STATE_COMPLETED", message };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status })));
    return Promise.resolve();
  },
  cancelTask: () => Promise.resolve(),
};

await serve((app, origin) => {
  app.use(verifier(gateway, workspace, agent).handler);
  app.use(agent10(origin, "JSONRPC", executor));
});
