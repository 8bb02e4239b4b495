"""An agent that takes only the gateway's tokens, and answers with its caller's name and key."""

import os

from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import Part
from starlette.applications import Starlette

import hopgate_forward as forward
from echo import Echo, app_of, card_at, start_work
from harness import serve
from hopgate_forward import verify


class Greeter(Echo):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = await start_work(context, event_queue)
        if context.get_user_input() == "ask":
            await task.requires_input()
        elif caller := forward.caller():
            await task.add_artifact([Part(text=f"{caller.name} {caller.key}")])
            await task.complete()


def build(url: str) -> Starlette:
    gateway, workspace, agent = os.environ["GATEWAY"], os.environ["WORKSPACE"], "middle"
    card = card_at(url)
    handler = DefaultRequestHandler(forward.Executor(Greeter()), InMemoryTaskStore(), card)
    app = app_of(card, handler)
    app.add_middleware(verify.Middleware, verify.Verifier(gateway, workspace, agent))
    return app


serve(build)
