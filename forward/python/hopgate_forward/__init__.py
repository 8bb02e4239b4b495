"""Passes Hopgate's delegation chain from the call being served to the calls it makes.

Wrap the agent's executor in `Executor`, and make calls with `client`. Both work
with versions 0.3 and 1.x of the official A2A SDK. `verify` tells the agent who is calling.
"""

from ._caller import Caller, User, caller
from ._chain import HEADER, chain, with_chain
from ._client import client
from ._executor import Executor
from ._usage import spend

__all__ = [
    "HEADER",
    "Caller",
    "Executor",
    "User",
    "caller",
    "chain",
    "client",
    "spend",
    "with_chain",
]
