import asyncio

from a2a.helpers import new_task_from_user_message
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message, Part, Role
from starlette.applications import Starlette

from harness import QUESTION, SIGNATURE


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        parts = list(context.message.parts)
        command = parts[0].text
        if command == "reply":
            reply = Message(message_id="reply", role=Role.ROLE_AGENT, parts=parts)
            await event_queue.enqueue_event(reply)
            return
        task = await start_work(context, event_queue)
        if command == "ask":
            await task.requires_input(task.new_agent_message([Part(text=QUESTION)]))
        elif command == "wait":
            await asyncio.Event().wait()
        else:
            await task.add_artifact(parts, "answer")
            for text in SIGNATURE:
                await task.add_artifact([Part(text=text)], "answer", append=True)
            await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


async def start_work(context: RequestContext, event_queue: EventQueue) -> TaskUpdater:
    assert context.message
    if not context.current_task:
        await event_queue.enqueue_event(new_task_from_user_message(context.message))
    task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
    await task.start_work()
    return task


def card_at(url: str, binding: str = "JSONRPC") -> AgentCard:
    return AgentCard(
        name="Echo",
        description="Repeats what it is told.",
        version="1",
        supported_interfaces=[
            AgentInterface(url=f"{url}/", protocol_binding=binding, protocol_version="1.0")
        ],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["*/*"],
        default_output_modes=["*/*"],
        skills=[AgentSkill(id="echo", name="Echo", description="Repeats.", tags=["test"])],
    )


def app_of(card: AgentCard, handler: DefaultRequestHandler) -> Starlette:
    rpc = card.supported_interfaces[0].protocol_binding == "JSONRPC"
    routes = create_jsonrpc_routes(handler, "/") if rpc else create_rest_routes(handler)
    return Starlette(routes=[*create_agent_card_routes(card), *routes])


def echo_app(url: str, binding: str) -> Starlette:
    card = card_at(url, binding)
    return app_of(card, DefaultRequestHandler(Echo(), InMemoryTaskStore(), card))
