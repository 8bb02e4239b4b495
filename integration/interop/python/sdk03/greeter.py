"""An agent that takes only the gateway's tokens, and answers with its caller's name and key."""

import os

from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from starlette.types import ASGIApp

import hopgate_forward as forward
from echo import Echo, echo_app, says
from harness import serve
from hopgate_forward import verify


class Greeter(Echo):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        if context.get_user_input() == "ask":
            await super().execute(context, event_queue)
        elif caller := forward.caller():
            task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
            await task.add_artifact(says(f"{caller.name} {caller.key}"))
            await task.complete()


def build(url: str) -> ASGIApp:
    verifier = verify.Verifier(os.environ["GATEWAY"], os.environ["WORKSPACE"], "middle")
    return verify.Middleware(echo_app(url, forward.Executor(Greeter())), verifier)


serve(build)
