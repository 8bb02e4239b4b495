// The tools are described in toolserver_test.go.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { InMemoryEventStore } from "@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, inputRequired, McpServer, type CallToolResult } from "@modelcontextprotocol/server";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import type { RequestHandler } from "express";
import { z } from "zod";

const note = "note://today";
const question = inputRequired.elicit({
  message: "Which city?",
  requestedSchema: { type: "object", properties: { city: { type: "string" } } },
});
const cancelled = new Set<string>();
const cancellations = new EventEmitter();

const say = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });

function addTools(server: McpServer, touch: () => unknown): McpServer {
  const text = z.object({ text: z.string().meta({ "x-mcp-header": "Text" }) });
  const job = z.object({ job: z.string() });
  for (const name of ["lower", "refund", "delete_all"]) {
    server.registerTool(name, { inputSchema: text }, (args) => say(args.text.toLowerCase()));
  }
  server.registerTool("work", { inputSchema: job }, async (args, { mcpReq }) => {
    const aborted = once(mcpReq.signal, "abort");
    const progressToken = mcpReq._meta?.progressToken;
    await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 1, message: "Asking jo.doe@example.com" } });
    await aborted;
    cancelled.add(args.job);
    cancellations.emit(args.job);
    return say("Cancelled");
  });
  server.registerTool("await_cancellation", { inputSchema: job }, async (args) => {
    if (!cancelled.has(args.job)) await once(cancellations, args.job);
    return say("Cancelled");
  });
  server.registerTool("ask", {}, ({ mcpReq }) => {
    if (mcpReq.inputResponses) return say(JSON.stringify(mcpReq.inputResponses));
    const weather = inputRequired.createMessage({ messages: [{ role: "user", content: { type: "text", text: "Weather?" } }], maxTokens: 10 });
    return inputRequired({ inputRequests: { question, weather }, requestState: "asked" });
  });
  server.registerTool("touch", {}, async () => {
    await touch();
    return say("Touched");
  });
  server.registerResource("note", note, {}, () => ({ contents: [{ uri: note, text: "Call jo.doe@example.com" }] }));
  server.registerPrompt("greet", { argsSchema: z.object({ name: z.string() }) }, ({ name }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Greet ${name}` } }],
  }));
  return server;
}

const info = { name: "js", version: "1.0.0" };
const capabilities = { resources: { subscribe: true } };

/** Also has the tool `research`, whose task asks the question. */
export function statelessServer(): RequestHandler {
  const store = new InMemoryTaskStore();
  const handler = createMcpHandler(() => {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: 50 });
    const server = new McpServer(info, { capabilities, extensions: [tasks] });
    server.registerTool("research", {}, async (context) => {
      const task = await tasks.create(context);
      const handle = store.handle(task.taskId);
      void handle.requireInput({ question }).then((answers) => handle.complete(say(JSON.stringify(answers))));
      return task;
    });
    return addTools(server, () => { handler.notify.resourceUpdated(note); });
  });
  const handle = toNodeHandler(handler);
  return (request, response) => handle(request, response);
}

interface SessionOptions {
  sessionIdGenerator: () => string;
}

type Transport = NodeStreamableHTTPServerTransport | StreamableHTTPServerTransport;

/** Gives each session a server of its own. */
function withSessions(connect: (options: SessionOptions) => Promise<Transport>): RequestHandler {
  const sessions = new Map<string | undefined, Transport>();
  return async (request, response) => {
    let transport = sessions.get(request.header("Mcp-Session-Id"));
    if (!transport) {
      const id = randomUUID();
      sessions.set(id, (transport = await connect({ sessionIdGenerator: () => id })));
    }
    await transport.handleRequest(request, response);
  };
}

export function sessionServer(): RequestHandler {
  return withSessions(async (options) => {
    const server = new McpServer(info, { capabilities });
    const transport = new NodeStreamableHTTPServerTransport(options);
    server.server.setRequestHandler("resources/subscribe", () => ({}));
    await addTools(server, () => server.server.sendResourceUpdated({ uri: note })).connect(transport);
    return transport;
  });
}

/** The package's own program would listen on every interface. Its streams can be resumed, as these can. */
export function everything(): RequestHandler {
  return withSessions(async (options) => {
    const transport = new StreamableHTTPServerTransport({ ...options, eventStore: new InMemoryEventStore() });
    const { server, cleanup } = createServer();
    transport.onclose = () => { cleanup(transport.sessionId); };
    await server.connect(transport);
    return transport;
  });
}
