"""A Google ADK agent whose scripted model asks the researcher, and repeats the answer."""

import logging
import os
from collections.abc import AsyncGenerator
from typing import Any

from a2a.client import ClientConfig, ClientFactory
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from starlette.applications import Starlette

import hopgate_forward as forward
from harness import serve


class ScriptedModel(BaseLlm):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        last = (llm_request.contents[-1].parts or [])[-1]
        if last.function_response:
            part = types.Part(text=(last.function_response.response or {})["result"])
        else:
            part = types.Part.from_function_call(name="researcher", args={"request": last.text})
        yield LlmResponse(
            content=types.Content(role="model", parts=[part]),
            usage_metadata=types.GenerateContentResponseUsageMetadata(total_token_count=600),
        )


def count_tokens(callback_context: CallbackContext, llm_response: LlmResponse) -> None:
    if llm_response.usage_metadata and not llm_response.partial:
        forward.spend(tokens=llm_response.usage_metadata.total_token_count)


def executor(runner: Runner) -> Any:  # ADK's types name its own executor, but any will do
    return forward.Executor(A2aAgentExecutor(runner=runner))


def planner(model: BaseLlm, gateway: str, key: str, host: str, port: int) -> Starlette:
    web = forward.client(gateway, key)
    researcher = RemoteA2aAgent(
        "researcher",
        f"{gateway}/a2a/researcher",
        httpx_client=web,
        a2a_client_factory=ClientFactory(ClientConfig(httpx_client=web, streaming=False)),
    )
    agent = LlmAgent(
        name="planner",
        model=model,
        tools=[AgentTool(researcher)],
        after_model_callback=count_tokens,
    )
    return to_a2a(agent, host=host, port=port, agent_executor_factory=executor)


def build(url: str) -> Starlette:
    model, port = ScriptedModel(model="scripted"), int(url.rpartition(":")[2])
    return planner(model, os.environ["GATEWAY"], os.environ["KEY"], "127.0.0.1", port)


logging.disable(logging.WARNING)  # ADK warns of each answer that comes from no model
serve(build)
