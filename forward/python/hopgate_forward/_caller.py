from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class User:
    """The person whom the work is for."""

    issuer: str  # its ID in the workspace
    subject: str
    claims: Mapping[str, Any]


@dataclass(frozen=True)
class Caller:
    """Who called the agent, as the gateway vouches."""

    subject: str  # "agent:" or "key:" and a name, or "gateway" for the gateway's own requests
    workspace: str
    name: str  # as policies know the caller; empty for the gateway
    key: str  # the ID of the key that it used
    user: User | None


current_caller: ContextVar[Caller | None] = ContextVar("hopgate_caller", default=None)


def caller() -> Caller | None:
    """Return the caller of the turn being served, if `verify.Middleware` has seen it."""
    return current_caller.get()
