from collections.abc import Awaitable, Callable
from typing import Any, cast

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.types import Message, Task, TaskStatusUpdateEvent
from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from ._caller import Caller, current_caller
from ._chain import HEADER, with_chain
from ._usage import Meter, current_meter

_Method = Callable[[RequestContext, EventQueue], Awaitable[None]]


class Executor(AgentExecutor):
    """Runs each turn of a task under that turn's chain and caller, and reports what it spends.

    Both are read from the turn's own request. Middleware cannot do this, because
    SDK 1.1 runs every turn of a task in the context variables of the first.
    """

    def __init__(self, executor: AgentExecutor) -> None:
        self._executor = executor
        self._running: dict[str | None, Meter] = {}

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        meter = self._running[context.task_id] = self._meter(context)
        try:
            await _run(self._executor.execute, context, event_queue, meter)
        finally:
            self._running.pop(context.task_id, None)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await _run(self._executor.cancel, context, event_queue, self._meter(context))

    def _meter(self, context: RequestContext) -> Meter:
        # The SDK keeps a status update's metadata with the task, so the total of the
        # earlier turns is there even if another process ran them.
        earlier = _account(context.current_task).get("usage", {})
        return self._running.get(context.task_id) or Meter(earlier)


async def _run(method: _Method, context: RequestContext, queue: EventQueue, meter: Meter) -> None:
    state = context.call_context.state if context.call_context else {}
    headers, auth = state.get("headers", {}), state.get("auth")
    previous_meter = current_meter.set(meter)
    previous_caller = current_caller.set(auth if isinstance(auth, Caller) else None)
    try:
        with with_chain(headers.get(HEADER.lower())):
            await method(context, cast(EventQueue, _ReportingQueue(queue, meter)))
    finally:
        current_caller.reset(previous_caller)
        current_meter.reset(previous_meter)


class _ReportingQueue:
    """An event queue that adds the task's usage to the events that can carry it."""

    def __init__(self, queue: EventQueue, meter: Meter) -> None:
        self._queue = queue
        self._meter = meter

    async def enqueue_event(self, event: Any) -> None:
        usage = self._meter.totals()
        carries = isinstance(event, Message | Task | TaskStatusUpdateEvent)
        # An earlier turn's total must not replace one that the agent has written itself.
        if usage and carries and (self._meter.added or not _states_usage(event)):
            _set_account(event, {**_account(event), "usage": usage})
        await self._queue.enqueue_event(event)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._queue, name)


def _states_usage(event: Any) -> bool:
    message = None if isinstance(event, Message) else event.status.message
    return "usage" in _account(event) or "usage" in _account(message)


# Metadata is a protobuf Struct in SDK 1.x, and a dict or None in 0.3.


def _account(holder: Any) -> dict[str, Any]:
    metadata = holder.metadata if holder else None
    if isinstance(metadata, Struct):
        metadata = MessageToDict(metadata)
    account = (metadata or {}).get("delegation")
    return account if isinstance(account, dict) else {}


def _set_account(holder: Any, account: dict[str, Any]) -> None:
    if isinstance(holder.metadata, Struct):
        holder.metadata["delegation"] = account
    else:
        holder.metadata = {**(holder.metadata or {}), "delegation": account}
