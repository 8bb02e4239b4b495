import { randomUUID } from "node:crypto";
import { AgentCard, Message, Part, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore, type AgentExecutor } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { Router } from "express";
import { script } from "./call.js";

const waiting = new Map<string, () => void>();

const echo: AgentExecutor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const parts = userMessage.parts.map((part) => Part.toJSON(part));
    const says = (parts: unknown[]) => ({ messageId: randomUUID(), role: "ROLE_AGENT", contextId, parts });
    const enter = (state: string, message?: unknown) => {
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state, message } })));
    };
    const write = (parts: unknown[], append: boolean) => {
      const artifact = { artifactId: "answer", parts };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact, append })));
    };

    const command: unknown = userMessage.parts[0]?.content?.value;
    if (command === "reply") {
      bus.publish(AgentEvent.message(Message.fromJSON(says(parts))));
      return;
    }
    const submitted = Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } });
    bus.publish(AgentEvent.task({ ...submitted, history: task?.history ?? [userMessage] }));
    enter("TASK_STATE_WORKING");
    if (command === "ask") {
      enter("TASK_STATE_INPUT_REQUIRED", says([{ text: script.question }]));
    } else if (command === "wait") {
      await new Promise<void>((resolve) => waiting.set(taskId, resolve));
      enter("TASK_STATE_CANCELED");
    } else {
      write(parts, false);
      for (const text of script.signature) write([{ text }], true);
      enter("TASK_STATE_COMPLETED");
    }
  },
  cancelTask(taskId) {
    waiting.get(taskId)?.();
    return Promise.resolve();
  },
};

/** Serves a 1.0 agent that has one binding. */
export function agent10(url: string, protocolBinding: "JSONRPC" | "HTTP+JSON", executor = echo): Router {
  const card = AgentCard.fromJSON({
    name: "Echo", description: "Repeats what it is told.", version: "1",
    supportedInterfaces: [{ url, protocolBinding, protocolVersion: "1.0" }],
    capabilities: { streaming: true }, defaultInputModes: ["*/*"], defaultOutputModes: ["*/*"],
    skills: [{ id: "echo", name: "Echo", description: "Repeats.", tags: ["test"] }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const handler = protocolBinding === "JSONRPC" ? jsonRpcHandler : restHandler;
  return Router()
    .use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }))
    .use(handler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
}
