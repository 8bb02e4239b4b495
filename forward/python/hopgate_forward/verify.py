"""Verifies the token that Hopgate sends to an agent whose scheme is GATEWAY_JWT.

This module needs the package's `verify` extra.
"""

import asyncio
import math
import time
from typing import Any

import httpx
import jwt
from starlette.authentication import UnauthenticatedUser
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ._caller import Caller, User, current_caller
from ._client import parse_gateway

__all__ = ["KeysUnavailable", "Middleware", "Refused", "Verifier"]

# It sets the gateway's tokens apart from the cards and envelopes that it signs with the
# same key.
_TOKEN_TYPE = "hopgate-call+jwt"

# In seconds.
_CLOCK_SKEW = 30
_KEYS_LIFETIME = 300  # after which a key that the gateway has withdrawn is refused
_FETCH_PAUSE = 1  # between fetches, so that made-up key IDs cannot cause a flood


class Refused(Exception):
    """A request's token is missing, or is not the gateway's token for this agent."""

    def __init__(self, why: str) -> None:
        super().__init__(f"the request has no valid token from the gateway: {why}")


class KeysUnavailable(Exception):
    """The gateway's keys cannot be fetched, so a token cannot be judged."""


class Verifier:
    """Checks the tokens for an agent, as the gateway's workspace has registered it.

    The options are those of the `httpx.AsyncClient` that fetches the gateway's keys.
    """

    def __init__(self, gateway: str, workspace: str, agent: str, **options: Any) -> None:
        parse_gateway(gateway)
        if not workspace or not agent:
            raise ValueError("give the IDs of the workspace and of this agent")
        self._issuer = gateway.rstrip("/")
        self._audience = f"{workspace}/{agent}"
        self._options = options
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched = self._tried = -math.inf
        self._failure: Exception | None = None
        self._fetching = asyncio.Lock()

    async def verify(self, authorization: str | None) -> Caller:
        """Return the caller that the value of an Authorization header names."""
        scheme, _, token = (authorization or "").partition(" ")
        try:
            header = jwt.get_unverified_header(token)
            if scheme.lower() != "bearer" or header.get("typ") != _TOKEN_TYPE:
                raise Refused(f"it is not a bearer token of the type {_TOKEN_TYPE}")
            claims = jwt.decode(
                token,
                await self._find_key(header.get("kid")),
                algorithms=["ES256"],
                issuer=self._issuer,
                audience=self._audience,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp", "sub", "workspace"]},
            )
        except jwt.PyJWTError as error:  # its text could quote the token
            raise Refused(type(error).__name__) from None
        user = claims.get("user")
        return Caller(
            subject=claims["sub"],
            workspace=claims["workspace"],
            name=claims.get("caller", ""),
            key=claims.get("key", ""),
            user=User(user["iss"], user["sub"], user.get("claims", {})) if user else None,
        )

    def _known(self, key_id: str | None) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if _age(self._fetched) < _KEYS_LIFETIME else None

    async def _find_key(self, key_id: str | None) -> jwt.PyJWK:
        if key := self._known(key_id):
            return key
        async with self._fetching:
            if _age(self._tried) >= _FETCH_PAUSE:
                await self._fetch()
        if key := self._known(key_id):
            return key
        if self._failure:
            raise KeysUnavailable("the gateway's keys cannot be fetched") from self._failure
        raise Refused("its key is not the gateway's")

    async def _fetch(self) -> None:
        # PyJWT's own client would block the event loop.
        try:
            async with httpx.AsyncClient(**self._options) as web:
                response = await web.get(f"{self._issuer}/.well-known/jwks.json")
            keys = jwt.PyJWKSet.from_json(response.raise_for_status().text).keys
            self._keys = {key.key_id: key for key in keys}
            self._fetched, self._failure = time.time(), None
        except (httpx.HTTPError, jwt.PyJWTError, ValueError) as error:
            self._failure = error
        self._tried = time.time()


def _age(then: float) -> float:
    # The wall clock keeps running while a function is frozen, and can be set back.
    return abs(time.time() - then)


class Middleware:
    """ASGI middleware that runs each request under its caller.

    It answers 401 to a request with no valid token, and 503 if the gateway's keys
    cannot be fetched.
    """

    def __init__(self, app: ASGIApp, verifier: Verifier) -> None:
        self._app = app
        self._verifier = verifier

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        try:
            caller = await self._verifier.verify(Headers(scope=scope).get("authorization"))
        except (Refused, KeysUnavailable) as error:
            return await _refusal(scope, error)(scope, receive, send)

        # The SDK hands `auth` to the executor, but 0.3 only if there is a user too. A
        # named one would own the SDK's tasks, and keep the gateway from cancelling them.
        scope = {"user": UnauthenticatedUser(), **scope, "auth": caller}
        previous = current_caller.set(caller)
        try:
            await self._app(scope, receive, send)
        finally:
            current_caller.reset(previous)


def _refusal(scope: Scope, error: Exception) -> ASGIApp:
    if scope["type"] == "websocket":
        return WebSocketClose()
    if isinstance(error, Refused):
        return PlainTextResponse(str(error), 401, {"WWW-Authenticate": "Bearer"})
    return PlainTextResponse(str(error), 503)
