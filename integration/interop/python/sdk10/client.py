from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx
import jwt
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, create_client
from a2a.utils.signing import create_signature_verifier
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message import Message

import hopgate_forward as forward
from harness import Call


async def connect(web: httpx.AsyncClient, agent_url: str, binding: str, stream: bool) -> Client:
    config = ClientConfig(httpx_client=web, supported_protocol_bindings=[binding], streaming=stream)
    return await create_client(agent_url, config)


async def verifier(web: httpx.AsyncClient, gateway: str) -> Callable[[types.AgentCard], None]:
    keys = jwt.PyJWKSet.from_json((await web.get(f"{gateway}/.well-known/jwks.json")).text)
    return create_signature_verifier(lambda kid, _jku: keys[kid or ""], ["ES256"])


async def make(call: Call) -> AsyncIterator[Any]:
    """Make a call, and yield what the SDK understood of each answer."""
    gateway = call.url.rpartition("/a2a/")[0]
    # Loading the certificate authorities for each call would take most of the tests' time.
    async with forward.client(gateway, call.key, verify=False) as web:
        if call.op == "discover":
            resolver = A2ACardResolver(web, call.url)
            card = await resolver.get_agent_card(signature_verifier=await verifier(web, gateway))
            yield MessageToDict(card)
            return
        client = await connect(web, call.url, call.binding, stream=call.op != "send")
        async for answer in answers(client, call):
            if isinstance(answer, types.StreamResponse):
                answer = answer.ListFields()[0][1]
            yield MessageToDict(answer)


async def answers(client: Client, call: Call) -> AsyncIterator[Message]:
    match call.op:
        case "get":
            yield await client.get_task(ParseDict(call.params, types.GetTaskRequest()))
        case "list":
            yield await client.list_tasks(ParseDict(call.params, types.ListTasksRequest()))
        case "cancel":
            yield await client.cancel_task(ParseDict(call.params, types.CancelTaskRequest()))
        case "resubscribe":
            subscription = ParseDict(call.params, types.SubscribeToTaskRequest())
            async for event in client.subscribe(subscription):
                yield event
        case _:
            async for event in client.send_message(
                ParseDict(call.params, types.SendMessageRequest())
            ):
                yield event
