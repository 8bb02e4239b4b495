import { createPublicKey, type JsonWebKey } from "node:crypto";
import {
  AgentCard, CancelTaskRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse, Message,
  SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task, verifyAgentCardSignature,
} from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import * as forward from "hopgate-forward";
import type { Call } from "./call.js";

export function connect(agentUrl: string, fetchImpl: typeof fetch, binding = "JSONRPC") {
  return new ClientFactory({
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
    transports: [new JsonRpcTransportFactory({ fetchImpl }), new RestTransportFactory({ fetchImpl })],
    preferredTransports: [binding],
  }).createFromUrl(`${agentUrl}/`);
}

function verifier(gatewayUrl: string) {
  return verifyAgentCardSignature(async (kid) => {
    const response = await fetch(`${gatewayUrl}/.well-known/jwks.json`);
    const { keys } = (await response.json()) as { keys: JsonWebKey[] };
    return createPublicKey({ format: "jwk", key: keys.find((key) => key.kid === kid) ?? {} });
  });
}

/** Makes a call, and yields what the SDK understood of each answer. */
export async function* call10({ url, key, binding, op, params }: Call): AsyncGenerator {
  const client = await connect(url, forward.client(url, key), binding);
  if (client.transport.protocolName !== binding) {
    throw new Error(`the client chose ${client.transport.protocolName}`);
  }
  switch (op) {
    case "discover":
      yield AgentCard.toJSON(await client.getAgentCard(undefined, verifier(url.replace(/\/a2a\/[^/]+$/, ""))));
      return;
    case "send": {
      const result = await client.sendMessage(SendMessageRequest.fromJSON(params));
      yield "messageId" in result ? Message.toJSON(result) : Task.toJSON(result);
      return;
    }
    case "get":
      yield Task.toJSON(await client.getTask(GetTaskRequest.fromJSON(params)));
      return;
    case "list":
      yield ListTasksResponse.toJSON(await client.listTasks(ListTasksRequest.fromJSON(params)));
      return;
    case "cancel":
      yield Task.toJSON(await client.cancelTask(CancelTaskRequest.fromJSON(params)));
      return;
    case "stream":
      yield* unwrapped(client.sendMessageStream(SendMessageRequest.fromJSON(params)));
      return;
    case "resubscribe":
      yield* unwrapped(client.resubscribeTask(SubscribeToTaskRequest.fromJSON(params)));
  }
}

async function* unwrapped(events: AsyncIterable<StreamResponse>): AsyncGenerator {
  for await (const event of events) {
    yield* Object.values(StreamResponse.toJSON(event) as object);
  }
}
