import type { MessageSendParams, TaskQueryParams } from "a2a-sdk-0.3";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "a2a-sdk-0.3/client";
import * as forward from "hopgate-forward";
import type { Call } from "./call.js";

function connect(agentUrl: string, fetchImpl: typeof fetch) {
  return new ClientFactory({
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
  }).createFromUrl(`${agentUrl}/`);
}

/** Makes a call, and yields each answer. */
export async function* call03({ url, key, op, params }: Call): AsyncGenerator {
  const client = await connect(url, forward.client(url, key));
  switch (op) {
    case "discover":
      yield await client.getAgentCard();
      return;
    case "send":
      yield await client.sendMessage(params as MessageSendParams);
      return;
    case "get":
      yield await client.getTask(params as TaskQueryParams);
      return;
    case "list":
      throw new Error("this SDK cannot list tasks");
    case "cancel":
      yield await client.cancelTask(params as TaskQueryParams);
      return;
    case "stream":
      yield* client.sendMessageStream(params as MessageSendParams);
      return;
    case "resubscribe":
      yield* client.resubscribeTask(params as TaskQueryParams);
  }
}
