"""A Strands agent whose scripted model asks the researcher, and repeats the answer."""

import json
import os
from collections.abc import AsyncIterator
from typing import Any, NoReturn

from a2a.client import ClientConfig
from starlette.applications import Starlette
from strands import Agent, tool
from strands.agent.a2a_agent import A2AAgent
from strands.hooks import AfterInvocationEvent
from strands.models import Model
from strands.multiagent.a2a import A2AServer
from strands.types.content import Messages
from strands.types.streaming import StreamEvent

import hopgate_forward as forward
from harness import serve


class ScriptedModel(Model):
    def update_config(self, **model_config: Any) -> None:
        pass

    def get_config(self) -> Any:
        return {"context_window_limit": 100_000}

    def structured_output(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError

    async def stream(self, messages: Messages, *_: Any, **__: Any) -> AsyncIterator[StreamEvent]:
        last = messages[-1]["content"][-1]
        answered = "toolResult" in last
        yield {"messageStart": {"role": "assistant"}}
        if answered:
            yield {
                "contentBlockDelta": {"delta": {"text": last["toolResult"]["content"][0]["text"]}}
            }
        else:
            arguments = json.dumps({"question": last["text"]})
            use = f"use-{len(messages)}"
            yield {
                "contentBlockStart": {"start": {"toolUse": {"name": "research", "toolUseId": use}}}
            }
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": arguments}}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn" if answered else "tool_use"}}
        yield {"metadata": {"usage": {"inputTokens": 500, "outputTokens": 100, "totalTokens": 600}}}


def count_tokens(event: AfterInvocationEvent) -> None:
    if invocation := event.agent.event_loop_metrics.latest_agent_invocation:
        forward.spend(tokens=invocation.usage["totalTokens"])


def planner(model: Model, gateway: str, key: str, url: str) -> Starlette:
    config = ClientConfig(httpx_client=forward.client(gateway, key))
    researcher = A2AAgent(f"{gateway}/a2a/researcher", client_config=config)

    @tool
    async def research(question: str) -> str:
        """Ask the researcher."""
        return str(await researcher.invoke_async(question))

    def new_agent(context_id: str) -> Agent:
        agent = Agent(model, name="planner", description="Plans.", tools=[research])
        agent.add_hook(count_tokens)
        return agent

    server = A2AServer(agent_factory=new_agent, http_url=url, enable_a2a_compliant_streaming=True)
    server.request_handler.agent_executor = forward.Executor(server.request_handler.agent_executor)
    return server.to_starlette_app()


serve(lambda url: planner(ScriptedModel(), os.environ["GATEWAY"], os.environ["KEY"], url))
