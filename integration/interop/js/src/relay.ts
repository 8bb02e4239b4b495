// An agent that uses hopgate-forward. It passes each message on to the researcher,
// and "ask" needs a second turn. It prints its URL, and ends when its standard input does.
import { randomUUID } from "node:crypto";
import { SendMessageRequest, Task, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor } from "@a2a-js/sdk/server";
import * as forward from "hopgate-forward";
import { agent10 } from "./agent10.js";
import { connect } from "./client10.js";
import { serve } from "./serve.js";

const { GATEWAY: gateway = "", KEY: key = "" } = process.env;
const fetchImpl = forward.client(gateway, key);

const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const enter = (state: string, message?: unknown) => {
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state, message } })));
    };
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_WORKING" } })));
    const text: unknown = userMessage.parts[0]?.content?.value;
    if (text === "ask") {
      enter("TASK_STATE_INPUT_REQUIRED");
      return;
    }
    const researcher = await connect(`${gateway}/a2a/researcher`, fetchImpl);
    const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] };
    const answer = (await researcher.sendMessage(SendMessageRequest.fromJSON({ message }))) as Task;
    const parts = answer.artifacts[0]?.parts.map((part) => ({ text: part.content?.value as unknown }));
    const metadata = forward.usage({ tokens: 1200, moneyUsd: 0.04 });
    enter("TASK_STATE_COMPLETED", { messageId: randomUUID(), role: "ROLE_AGENT", parts, metadata });
  },
  cancelTask: () => Promise.resolve(),
};

await serve((app, origin) => {
  app.use(forward.handler);
  app.use(agent10(origin, "JSONRPC", executor));
});
