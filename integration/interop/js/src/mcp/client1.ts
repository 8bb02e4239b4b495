// Version 1 of the SDK is the one that has the tasks of 2025-11-25.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Visit } from "./client.js";

/** Calls each step's tool as a task, and yields all that was heard of it and then the list of tasks. */
export async function* visitWithTasks({ url, key, steps }: Visit): AsyncGenerator {
  const client = new Client({ name: "js1", version: "1.0.0" }, { capabilities: { elicitation: {}, tasks: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { interpretation: "historical" } }));
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } });
  await client.connect(transport);
  try {
    yield transport.protocolVersion;
    for (const step of steps) {
      const heard: unknown[] = [];
      const call = { name: step.name, arguments: step.arguments };
      for await (const message of client.experimental.tasks.callToolStream(call, CallToolResultSchema, { task: {} })) {
        heard.push(message.type === "error" ? String(message.error) : message);
      }
      yield [...heard, await client.experimental.tasks.listTasks()];
    }
  } finally {
    await client.close();
  }
}
