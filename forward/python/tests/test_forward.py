"""These run under each supported version of the SDK."""

import asyncio
import unittest
from collections.abc import Awaitable, Callable
from typing import Any
from unittest.mock import AsyncMock, Mock

import httpx
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Task

import hopgate_forward as forward


class ClientTest(unittest.IsolatedAsyncioTestCase):
    async def sent(self, url: str, redirect: str = "") -> list[tuple[str | None, str | None]]:
        """Return the key and the chain that each request carried."""
        seen = []

        def answer(request: httpx.Request) -> httpx.Response:
            seen.append((request.headers.get("Authorization"), request.headers.get(forward.HEADER)))
            moved = redirect and len(seen) == 1
            return httpx.Response(307 if moved else 200, headers={"Location": redirect})

        transport = httpx.MockTransport(answer)
        async with forward.client("http://Gateway.test:80/", "key", transport=transport) as web:
            await web.post(url, follow_redirects=True)
        return seen

    async def test_only_the_gateway_gets_the_key_and_the_chain(self) -> None:
        both, neither = ("Bearer key", "chain"), (None, None)
        with forward.with_chain("chain"):
            self.assertEqual(await self.sent("http://gateway.test/a2a/b"), [both])
            for other in (
                "https://gateway.test/",
                "http://gateway.test:81/",
                "http://gateway.test.other.test/",
            ):
                self.assertEqual(await self.sent(other), [neither], other)
                self.assertEqual(await self.sent("http://gateway.test/", other), [both, neither])
        self.assertEqual(await self.sent("http://gateway.test/"), [("Bearer key", None)])

    async def test_a_token_is_asked_for_each_request_to_the_gateway_alone(self) -> None:
        transport = httpx.MockTransport(lambda _: httpx.Response(200))
        for kind in (Mock, AsyncMock):
            token = kind(side_effect=["first", "second", "secret\n"])
            async with forward.client("http://gateway.test", token, transport=transport) as web:
                seen = [
                    (await web.get(f"http://{host}.test")).request.headers.get("Authorization")
                    for host in ("gateway", "other", "gateway")
                ]
                self.assertEqual(seen, ["Bearer first", None, "Bearer second"])
                with self.assertRaisesRegex(ValueError, "^(?!.*secret).*gateway key"):
                    await web.get("http://gateway.test")

    def test_a_bad_setting_is_named_without_quoting_the_key(self) -> None:
        with self.assertRaisesRegex(ValueError, "must start with https://"):
            forward.client("gateway.test", "key")
        for key in ("", "secret\n"):
            with self.assertRaisesRegex(ValueError, "gateway key") as raised:
                forward.client("https://gateway.test", key)
            self.assertNotIn("secret", str(raised.exception))


class Agent(AgentExecutor):
    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self.work = work

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        await self.work()
        await TaskUpdater(event_queue, "task", "context").complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, "task", "context").cancel()


def turn(chain: str = "") -> RequestContext:
    headers = {"x-hopgate-chain": chain} if chain else {}
    return RequestContext(
        call_context=ServerCallContext(state={"headers": headers}), task_id="task"
    )


def account(tokens: int) -> dict[str, Any]:
    return {"delegation": {"usage": {"tokens": tokens}}}


def usage_in(queue: AsyncMock) -> Any:
    metadata = queue.enqueue_event.call_args.args[0].metadata
    return dict(metadata["delegation"]["usage"]) if metadata else None


class ExecutorTest(unittest.IsolatedAsyncioTestCase):
    async def test_a_turn_has_its_own_chain_whatever_it_inherits(self) -> None:
        seen = []

        async def work() -> None:
            seen.append(await asyncio.to_thread(forward.chain))

        queue = AsyncMock()
        with forward.with_chain("first"):
            for chain in ("second", ""):
                await forward.Executor(Agent(work)).execute(turn(chain), queue)
        self.assertEqual(seen, ["second", ""])
        self.assertIsNone(usage_in(queue))

    async def test_spending_adds_up_exactly(self) -> None:
        async def work() -> None:
            forward.spend(tokens=5, money_usd=0.1)
            await asyncio.to_thread(forward.spend, money_usd=0.2)

        queue = AsyncMock()
        await forward.Executor(Agent(work)).execute(turn(), queue)
        self.assertEqual(usage_in(queue), {"tokens": 5, "money_usd": 0.3})

    async def test_a_cancelled_task_reports_what_it_had_spent(self) -> None:
        spent = asyncio.Event()

        async def work() -> None:
            forward.spend(tokens=7)
            spent.set()
            await asyncio.Event().wait()

        executor, queue = forward.Executor(Agent(work)), AsyncMock()
        running = asyncio.create_task(executor.execute(turn(), queue))
        await spent.wait()
        await executor.cancel(turn(), queue)
        running.cancel()
        self.assertEqual(usage_in(queue), {"tokens": 7})

    async def test_a_later_turn_repeats_the_total_unless_the_agent_states_its_own(self) -> None:
        class Ends(Agent):
            async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
                task = TaskUpdater(event_queue, "task", "context")
                await task.update_status(working.status.state, metadata=own)

        queue = AsyncMock()
        await TaskUpdater(queue, "task", "context").start_work()
        working = queue.enqueue_event.call_args.args[0]
        context = turn()
        context.current_task = Task(
            id="task", context_id="context", status=working.status, metadata=account(5)
        )
        for own, want in ((None, 5), (account(9), 9)):  # noqa: B007 (Ends reads it)
            await forward.Executor(Ends(AsyncMock())).execute(context, queue)
            self.assertEqual(usage_in(queue), {"tokens": want})

    def test_a_figure_that_hopgate_would_ignore_is_refused(self) -> None:
        bad: list[dict[str, Any]] = [{"tokens": -1}, {"tokens": 1.5}, {"money_usd": float("nan")}]
        for figures in bad:
            with self.assertRaisesRegex(ValueError, next(iter(figures))):
                forward.spend(**figures)
