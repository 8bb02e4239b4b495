// The steps are described in toolclient_test.go.
import { setTimeout } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";

interface Step {
  op: string;
  name: string;
  uri: string;
  arguments: Record<string, string>;
}

export interface Visit {
  url: string;
  key: string;
  handshake: boolean;
  unattended?: boolean;
  steps: Step[];
}

export const form = { action: "accept", content: { city: "Oslo" } } as const;

export async function* visit({ url, key, handshake, unattended, steps }: Visit): AsyncGenerator {
  const tasks = steps.some(({ op }) => op === "task") ? new TasksClientExtension() : undefined;
  const client = new Client(
    { name: "js", version: "1.0.0" },
    {
      capabilities: unattended ? {} : { elicitation: { form: {} }, sampling: {} },
      versionNegotiation: { mode: handshake ? "legacy" : "auto" },
      extensions: tasks ? [tasks] : [],
    },
  );
  if (!unattended) {
    client.setRequestHandler("elicitation/create", () => form);
    client.setRequestHandler("sampling/createMessage", () => ({ role: "assistant", model: "m", content: { type: "text", text: "Sunny" } }));
  }
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${key}` } } });
  await client.connect(transport);
  try {
    yield client.getNegotiatedProtocolVersion();
    for (const step of steps) {
      yield await (tasks && step.op === "task" ? runTask(tasks, step) : take(client, step)).catch(String);
    }
    await transport.terminateSession();
  } finally {
    await client.close();
  }
}

async function take(client: Client, { op, uri, ...call }: Step): Promise<unknown> {
  switch (op) {
    case "tools":
      return client.listTools();
    case "resources":
      return client.listResources();
    case "prompts":
      return client.listPrompts();
    case "call":
      return client.callTool(call);
    case "read":
      return client.readResource({ uri });
    case "prompt":
      return client.getPrompt(call);
    case "cancel": {
      const stop = new AbortController();
      const onprogress = (progress: unknown): void => { stop.abort(progress); };
      return client.callTool(call, { signal: stop.signal, onprogress }).catch((error: unknown): unknown => stop.signal.reason ?? String(error));
    }
    case "subscribe": {
      const updated = new Promise((resolve) => { client.setNotificationHandler("notifications/resources/updated", resolve); });
      await (client.getProtocolEra() === "modern" ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
      for (;;) {
        await client.callTool(call);
        const update = await Promise.race([updated, setTimeout(100)]);
        if (update) return update;
      }
    }
    default:
      throw new Error(`no step ${op}`);
  }
}

async function runTask(tasks: TasksClientExtension, step: Step): Promise<unknown> {
  const outcome = await tasks.callTool({ name: step.name, arguments: step.arguments });
  if (outcome.kind !== "task") return outcome;
  return tasks.waitFor(outcome.task.taskId, {
    pollIntervalMs: 100,
    onUpdate: async ({ taskId, status }) => {
      if (status === "input_required") await tasks.update(taskId, { question: form });
    },
  });
}
