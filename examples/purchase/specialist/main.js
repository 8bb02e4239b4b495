// Prices an item and has it paid for. It shows how an agent in the middle calls a tool,
// and waits on an approval that comes back as a task.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { AgentCard, CancelTaskRequest, GetTaskRequest, SendMessageRequest, Task, TaskState, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import express from "express";
import * as forward from "hopgate-forward";

const { HOPGATE_URL: gateway = "", HOPGATE_KEY: key = "" } = process.env;
const fetchImpl = forward.client(gateway, key);
const clients = new ClientFactory({
  cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  transports: [new JsonRpcTransportFactory({ fetchImpl })],
});

/** The tasks whose callers have asked to cancel them. */
const cancelled = new Set();

/** @param {import("@a2a-js/sdk").Message | undefined} message */
const textOf = (message) => message?.parts.map(({ content }) => (content?.$case === "text" ? content.value : "")).join("") ?? "";

/**
 * Asks the catalog for an item's price. The same fetch passes the chain on, so the tool
 * call joins the purchase's tree.
 *
 * @param {string} item
 * @returns the amount, or else why there is none
 */
async function quote(item) {
  const catalog = new Client({ name: "specialist", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await catalog.connect(new StreamableHTTPClientTransport(new URL(`${gateway}/mcp/catalog`), { fetch: fetchImpl }));
  try {
    const { isError, content, structuredContent } = await catalog.callTool({ name: "price", arguments: { item } });
    if (isError) return content.map((part) => (part.type === "text" ? part.text : "")).join("");
    return /** @type {{ amount: number }} */ (structuredContent).amount;
  } finally {
    await catalog.close();
  }
}

/**
 * Asks for a payment, and returns the status that it ends with.
 *
 * The send does not block, so a payment that needs approval comes back at once as a
 * task in the state "submitted". Once it is approved, the same ID leads to the payment
 * agent's own task. If it is denied or nobody decides, it ends as "rejected".
 *
 * @param {string} taskId
 * @param {number} amount
 */
async function pay(taskId, amount) {
  const payments = await clients.createFromUrl(`${gateway}/a2a/payments/`);
  let payment = /** @type {Task} */ (await payments.sendMessage(SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ data: { amount } }] },
    configuration: { returnImmediately: true },
    metadata: { delegation: { budget: { money_usd: 0.05 } } },
  })));
  while (payment.status?.state === TaskState.TASK_STATE_SUBMITTED || payment.status?.state === TaskState.TASK_STATE_WORKING) {
    await sleep(500);
    payment = cancelled.delete(taskId)
      ? await payments.cancelTask(CancelTaskRequest.fromJSON({ id: payment.id })) // this withdraws the request for approval
      : await payments.getTask(GetTaskRequest.fromJSON({ id: payment.id }));
  }
  return payment.status;
}

/** @type {import("@a2a-js/sdk/server").AgentExecutor} */
const specialist = {
  async execute({ taskId, contextId, userMessage }, bus) {
    // This task stays "working" for as long as the payment waits.
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: TaskState.TASK_STATE_WORKING } })));
    const price = await quote(textOf(userMessage));
    const paid = typeof price === "number" ? await pay(taskId, price) : undefined;
    const message = {
      messageId: randomUUID(),
      role: "ROLE_AGENT",
      parts: [{ text: paid ? textOf(paid.message) : price }],
      metadata: forward.usage({ moneyUsd: 0.3 }), // a real agent would give what its model charged
    };
    const state = paid?.state ?? TaskState.TASK_STATE_REJECTED;
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: { state, message } })));
  },
  cancelTask(taskId) {
    cancelled.add(taskId);
    return Promise.resolve();
  },
};

const app = express();
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${String(/** @type {import("node:net").AddressInfo} */ (server.address()).port)}/`;

const card = AgentCard.fromJSON({
  name: "Specialist", description: "Buys one item.", version: "1",
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: { streaming: true }, defaultInputModes: ["text/plain"], defaultOutputModes: ["text/plain"],
  skills: [{ id: "buy", name: "Buy", description: "Prices an item and has it paid for.", tags: ["shop"] }],
});
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), specialist);
app.use(forward.handler);
app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
console.log(url);
