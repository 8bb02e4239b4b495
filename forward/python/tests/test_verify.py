"""These run under each supported version of the SDK."""

import time
import unittest
from typing import Any
from unittest.mock import AsyncMock, patch

import httpx
import jwt
from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

import hopgate_forward as forward
from hopgate_forward import verify

GATEWAY = "https://gateway.test/prod"
KEY, STRANGER = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
PLANNER = forward.Caller(
    "agent:planner", "acme", "planner", "k1", forward.User("corp", "jo", {"team": "finance"})
)


def sign(key: Any = KEY, alg: str = "ES256", header: Any = None, **changes: Any) -> str:
    claims = {
        "iss": GATEWAY,
        "aud": "acme/payments",
        "exp": int(time.time()) + 300,
        "sub": "agent:planner",
        "workspace": "acme",
        "caller": "planner",
        "key": "k1",
        "user": {"iss": "corp", "sub": "jo", "claims": {"team": "finance"}},
    }
    headers = {"kid": "1", "typ": "hopgate-call+jwt", **(header or {})}
    return jwt.encode(claims | changes, key, alg, headers)


async def agent(scope: Scope, receive: Receive, send: Send) -> None:
    await PlainTextResponse(repr(forward.caller()))(scope, receive, send)


class VerifyTest(unittest.IsolatedAsyncioTestCase):
    def setUp(self) -> None:
        self.key_id, self.status, self.fetches = "1", 200, 0
        transport = httpx.MockTransport(self.publish)
        verifier = verify.Verifier(GATEWAY + "/", "acme", "payments", transport=transport)
        self.app = verify.Middleware(agent, verifier)

    def publish(self, request: httpx.Request) -> httpx.Response:
        self.assertEqual(request.url, f"{GATEWAY}/.well-known/jwks.json")
        self.fetches += 1
        key = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
        return httpx.Response(self.status, json={"keys": [{**key, "kid": self.key_id}]})

    async def post(self, token: str) -> httpx.Response:
        async with httpx.AsyncClient(transport=httpx.ASGITransport(self.app)) as web:
            return await web.post("http://a.test/", headers={"Authorization": f"Bearer {token}"})

    async def test_only_the_gateways_token_for_this_agent_is_accepted(self) -> None:
        self.assertEqual((await self.post(sign())).text, repr(PLANNER))
        for name, token in {
            "no token": "",
            "another agent's": sign(aud="acme/search"),
            "another workspace's": sign(aud="other/payments"),
            "another issuer's": sign(iss="https://gateway.test"),
            "expired": sign(exp=int(time.time()) - 60),
            "endless": sign(exp=None),
            "a card's signature": sign(header={"typ": "JOSE"}),
            "an envelope": sign(header={"typ": "hopgate-envelope+jwt"}),
            "another key": sign(STRANGER),
            "an unknown key": sign(header={"kid": "2"}),
            "an HMAC": sign("x" * 32, "HS256"),
            "no signature": sign(None, "none"),
        }.items():
            response = await self.post(token)
            self.assertEqual(response.status_code, 401, name)
            self.assertNotIn("eyJ", response.text)

    async def test_keys_are_cached_rotated_and_withdrawn(self) -> None:
        start = time.time() - 1000

        async def at(second: int, key_id: str) -> tuple[int, int]:
            token = sign(header={"kid": key_id})
            with patch("time.time", return_value=start + second):
                return (await self.post(token)).status_code, self.fetches

        self.assertEqual(await at(0, "1"), (200, 1))
        self.status = 502
        self.assertEqual(await at(60, "1"), (200, 1))
        self.assertEqual(await at(60, "2"), (503, 2))
        self.status, self.key_id = 200, "2"
        self.assertEqual(await at(62, "2"), (200, 3))
        self.assertEqual(await at(62, "made-up"), (401, 3))
        self.key_id = "3"
        self.assertEqual(await at(400, "2"), (401, 4))

    async def test_a_turn_has_its_own_caller(self) -> None:
        seen = []
        inner = AsyncMock()
        inner.execute.side_effect = lambda *_: seen.append(forward.caller())
        for auth in (PLANNER, "another middleware's"):
            turn = RequestContext(call_context=ServerCallContext(state={"auth": auth}))
            await forward.Executor(inner).execute(turn, AsyncMock())
        self.assertEqual(seen, [PLANNER, None])
