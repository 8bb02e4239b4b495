"""A graph that asks the researcher, and repeats the answer."""

import os

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph

import hopgate_forward as forward
from relay import ask

gateway, key = os.environ["GATEWAY"], os.environ["KEY"]
web = forward.client(gateway, key)


async def research(state: MessagesState, config: RunnableConfig) -> MessagesState:
    with forward.with_chain(config["configurable"].get("x-hopgate-chain")):
        answer = await ask(web, f"{gateway}/a2a/researcher", state["messages"][-1].text)
    return {"messages": [AIMessage(answer)]}


graph = StateGraph(MessagesState).add_node(research).add_edge(START, "research").compile()
