"""The steps are described in toolclient_test.go."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import BaseModel


@dataclass
class Visit:
    url: str
    key: str
    handshake: bool
    steps: list[dict[str, Any]]


async def fill_form(context: object, params: object) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"city": "Oslo"})


async def sample(context: object, params: object) -> types.CreateMessageResult:
    text = types.TextContent(text="Sunny")
    return types.CreateMessageResult(role="assistant", model="m", content=text)


async def visit(v: Visit) -> AsyncIterator[Any]:
    updates: list[BaseModel] = []

    async def hear(message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification):
            updates.append(message)

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {v.key}"}, timeout=60) as web,
        Client(
            streamable_http_client(v.url, http_client=web),
            mode="legacy" if v.handshake else "auto",
            elicitation_callback=fill_form,
            sampling_callback=sample,
            message_handler=hear,
        ) as client,
    ):
        yield client.protocol_version
        for step in v.steps:
            try:
                answer = await take(client, updates, **step)
                yield answer.model_dump(mode="json", by_alias=True, exclude_none=True)
            except MCPError as error:
                yield str(error)


async def take(
    client: Client, updates: list[BaseModel], op: str, name: str, uri: str, arguments: Any
) -> BaseModel:
    match op:
        case "tools":
            return await client.list_tools()
        case "resources":
            return await client.list_resources()
        case "prompts":
            return await client.list_prompts()
        case "call":
            return await client.call_tool(name, arguments)
        case "read":
            return await client.read_resource(uri)
        case "prompt":
            return await client.get_prompt(name, arguments)
        case "cancel":
            return await cancel(client, name, arguments)
        case "subscribe":
            async with AsyncExitStack() as stack:
                if client.protocol_version >= "2026":
                    await stack.enter_async_context(client.listen(resource_subscriptions=[uri]))
                else:
                    await client.subscribe_resource(uri)
                while not updates:
                    await client.call_tool(name, arguments)
                    await anyio.sleep(0.1)
            return updates[0]
    raise ValueError(f"no step {op}")


async def cancel(client: Client, name: str, arguments: Any) -> BaseModel:
    heard: list[BaseModel] = []

    async def stop(progress: float, total: float | None, message: str | None) -> None:
        heard.append(types.TextContent(text=str(message)))
        scope.cancel()

    with anyio.CancelScope() as scope:
        heard.append(await client.call_tool(name, arguments, progress_callback=stop))
    return heard[0]
