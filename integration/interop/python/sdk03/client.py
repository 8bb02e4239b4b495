from collections.abc import AsyncIterator
from typing import Any

import httpx
from a2a import types
from a2a.client import BaseClient, Client, ClientConfig, ClientFactory
from pydantic import BaseModel

import hopgate_forward as forward
from harness import Call


async def connect(web: httpx.AsyncClient, agent_url: str, stream: bool) -> Client:
    return await ClientFactory.connect(agent_url, ClientConfig(httpx_client=web, streaming=stream))


async def make(call: Call) -> AsyncIterator[Any]:
    """Make a call, and yield what the SDK understood of each answer."""
    # Loading the certificate authorities for each call would take most of the tests' time.
    async with forward.client(call.url, call.key, verify=False) as web:
        client = await connect(web, call.url, stream=call.op != "send")
        async for answer in answers(client, call):
            yield answer.model_dump(mode="json", exclude_none=True)


async def answers(client: Client, call: Call) -> AsyncIterator[BaseModel]:
    match call.op:
        case "discover":
            yield await client.get_card()
        case "get":
            yield await client.get_task(types.TaskQueryParams(**call.params))
        case "cancel":
            yield await client.cancel_task(types.TaskIdParams(**call.params))
        case "resubscribe":
            async for task, update in client.resubscribe(types.TaskIdParams(**call.params)):
                yield update or task
        case "send" | "stream":
            assert isinstance(client, BaseClient)  # Client's own signature lacks the configuration
            params = types.MessageSendParams(**call.params)
            async for event in client.send_message(
                params.message, configuration=params.configuration, request_metadata=params.metadata
            ):
                yield event if isinstance(event, types.Message) else event[1] or event[0]
        case _:
            raise NotImplementedError(f"this SDK has no call to {call.op}")
