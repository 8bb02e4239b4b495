"""The tools are described in toolserver_test.go. This server speaks both kinds of revision."""

from collections import defaultdict
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve, Sample
from mcp.types import CreateMessageResult, SamplingMessage, TextContent
from pydantic import BaseModel, Field

NOTE = "note://today"

server = MCPServer("py")
cancelled: defaultdict[str, anyio.Event] = defaultdict(anyio.Event)


@server.tool("delete_all")
@server.tool("refund")
@server.tool()
def lower(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})]) -> str:
    return text.lower()


@server.tool()
async def work(job: str, context: Context) -> None:
    try:
        await context.report_progress(1, message="Asking jo.doe@example.com")
        await anyio.sleep_forever()
    finally:
        cancelled[job].set()


@server.tool()
async def await_cancellation(job: str) -> str:
    await cancelled[job].wait()
    return "Cancelled"


class Place(BaseModel):
    city: str


def ask_person() -> Elicit[Place]:
    return Elicit("Which city?", Place)


def ask_model() -> Sample:
    question = SamplingMessage(role="user", content=TextContent(text="Weather?"))
    return Sample([question], max_tokens=10)


@server.tool()
def ask(
    place: Annotated[Place, Resolve(ask_person)],
    weather: Annotated[CreateMessageResult, Resolve(ask_model)],
) -> str:
    return f"{place} {weather.content}"


@server.tool()
async def touch(context: Context) -> None:
    await context.notify_resource_updated(NOTE)


@server.resource(NOTE)
def note() -> str:
    return "Call jo.doe@example.com"


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}"
