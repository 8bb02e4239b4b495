import asyncio

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentSkill, Part, TextPart
from a2a.utils import new_agent_parts_message, new_task
from starlette.applications import Starlette

from harness import QUESTION, SIGNATURE


def says(text: str) -> list[Part]:
    return [Part(TextPart(text=text))]


async def work_until_cancelled(task: TaskUpdater) -> None:
    """This SDK tells a subscriber only what execute publishes after it has subscribed."""
    try:
        while True:
            await asyncio.sleep(0.1)
            await task.start_work()
    except asyncio.CancelledError:
        await task.cancel()


class Echo(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        parts, command = context.message.parts, context.get_user_input()
        if command == "reply":
            await event_queue.enqueue_event(new_agent_parts_message(parts))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task(context.message))
        task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
        await task.start_work()
        if command == "ask":
            await task.requires_input(task.new_agent_message(says(QUESTION)), final=True)
        elif command == "wait":
            await work_until_cancelled(task)
        else:
            await task.add_artifact(list(parts), "answer")
            for text in SIGNATURE:
                await task.add_artifact(says(text), "answer", append=True)
            await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def echo_app(url: str, executor: AgentExecutor | None = None) -> Starlette:
    card = AgentCard(
        name="Echo",
        description="Repeats what it is told.",
        version="1",
        url=f"{url}/",
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=["*/*"],
        default_output_modes=["*/*"],
        skills=[AgentSkill(id="echo", name="Echo", description="Repeats.", tags=["test"])],
    )
    handler = DefaultRequestHandler(executor or Echo(), InMemoryTaskStore())
    return A2AStarletteApplication(card, handler).build()
