from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

HEADER = "X-Hopgate-Chain"

_chain = ContextVar("hopgate_chain", default="")


def chain() -> str:
    """Return the chain of the call being served, or "". Save it with queued work."""
    return _chain.get()


@contextmanager
def with_chain(chain: str | None) -> Iterator[None]:
    """Make the calls in the block carry this chain, or none."""
    previous = _chain.set(chain or "")
    try:
        yield
    finally:
        _chain.reset(previous)
