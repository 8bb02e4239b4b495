"""An agent on the bare SDK that uses hopgate_forward."""

import os

from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from starlette.applications import Starlette

import hopgate_forward as forward
from echo import app_of, card_at
from harness import serve
from relay import Relay


class Spender(Relay):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        forward.spend(tokens=1200, money_usd=0.04)
        await super().execute(context, event_queue)


def build(url: str) -> Starlette:
    gateway, key, card = os.environ["GATEWAY"], os.environ["KEY"], card_at(url)
    web = forward.client(gateway, key)
    executor = Spender(web, f"{gateway}/a2a/researcher")
    handler = DefaultRequestHandler(forward.Executor(executor), InMemoryTaskStore(), card)
    return app_of(card, handler)


serve(build)
