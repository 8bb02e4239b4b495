"""Has the specialist buy each item on a list, and gives each purchase a budget."""

import asyncio
import os
import socket

import uvicorn
from a2a import types
from a2a.client import A2AClientError, ClientConfig, create_client
from a2a.helpers import get_message_text, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from starlette.applications import Starlette

import hopgate_forward as forward

GATEWAY = os.environ["HOPGATE_URL"]
web = forward.client(GATEWAY, os.environ["HOPGATE_KEY"])

UNFINISHED = (types.TaskState.TASK_STATE_SUBMITTED, types.TaskState.TASK_STATE_WORKING)


async def buy(item: str) -> str:
    # A purchase may wait for a person, so follow its task and hold no connection.
    config = ClientConfig(httpx_client=web, streaming=False, polling=True)
    specialist = await create_client(f"{GATEWAY}/a2a/specialist", config)
    request = types.SendMessageRequest(
        message=new_text_message(item, role=types.Role.ROLE_USER),
        metadata={"delegation": {"title": item, "budget": {"money_usd": 0.40}}},
    )
    try:
        [task] = [response.task async for response in specialist.send_message(request)]
    except A2AClientError as refusal:
        return str(refusal)
    while task.status.state in UNFINISHED:
        await asyncio.sleep(0.5)
        task = await specialist.get_task(types.GetTaskRequest(id=task.id))
    return get_message_text(task.status.message)


class Orchestrator(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = updater(context, event_queue)
        items = [item.strip() for item in context.get_user_input().split(",")]
        forward.spend(money_usd=0.02)  # a real agent would give what its model charged
        results = [f"{item}: {await buy(item)}" for item in items]
        await task.complete(task.new_agent_message([types.Part(text="\n".join(results))]))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await updater(context, event_queue).cancel()


def updater(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    return TaskUpdater(event_queue, context.task_id or "", context.context_id or "")


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    card = types.AgentCard(
        name="Orchestrator",
        description="Buys the items on a list.",
        version="1",
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")
        ],
        capabilities=types.AgentCapabilities(streaming=True),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[types.AgentSkill(id="shop", name="Shop", description="Buys.", tags=["shop"])],
    )
    handler = DefaultRequestHandler(forward.Executor(Orchestrator()), InMemoryTaskStore(), card)
    app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
    print(url, flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


if __name__ == "__main__":
    main()
