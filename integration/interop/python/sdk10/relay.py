"""An executor that passes each message on to another agent. "ask" needs a second turn."""

import httpx
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_stream_response_text, new_text_message
from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue
from a2a.types import Part, Role, SendMessageRequest

from echo import Echo, start_work


async def ask(web: httpx.AsyncClient, agent_url: str, text: str) -> str:
    client = await create_client(agent_url, ClientConfig(httpx_client=web, streaming=False))
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
    return "".join([get_stream_response_text(r, "") async for r in client.send_message(request)])


class Relay(Echo):
    def __init__(self, web: httpx.AsyncClient, agent_url: str) -> None:
        self.web = web
        self.agent_url = agent_url

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = await start_work(context, event_queue)
        text = context.get_user_input()
        if text == "ask":
            await task.requires_input()
            return
        await task.add_artifact([Part(text=await ask(self.web, self.agent_url, text))])
        await task.complete()
