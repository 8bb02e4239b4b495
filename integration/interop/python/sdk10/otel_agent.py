"""An agent that knows only a URL and a token. Run it with opentelemetry-instrument."""

import os

import httpx
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from starlette.applications import Starlette

from echo import app_of, card_at
from harness import serve
from relay import Relay


def build(url: str) -> Starlette:
    web = httpx.AsyncClient(headers={"Authorization": f"Bearer {os.environ['KEY']}"}, timeout=60)
    executor = Relay(web, f"{os.environ['GATEWAY']}/a2a/researcher")
    card = card_at(url)
    return app_of(card, DefaultRequestHandler(executor, InMemoryTaskStore(), card))


serve(build)
