import math
import threading
from collections.abc import Mapping
from contextvars import ContextVar


class Meter:
    """What one task has used. Tools may add to it from threads of their own."""

    def __init__(self, earlier: Mapping[str, float]) -> None:
        self._lock = threading.Lock()
        self._totals = dict(earlier)
        self.added = False  # in this turn

    def add(self, figures: Mapping[str, float]) -> None:
        with self._lock:
            self.added = True
            for name, figure in figures.items():
                # Hopgate counts money to nine places, and float sums have errors beyond.
                self._totals[name] = round(self._totals.get(name, 0) + figure, 9)

    def totals(self) -> dict[str, float]:
        with self._lock:
            return dict(self._totals)


current_meter: ContextVar[Meter | None] = ContextVar("hopgate_meter", default=None)


def spend(*, tokens: int | None = None, money_usd: float | None = None) -> None:
    """Add to what the task being served has used, without its delegates.

    `Executor` puts the task's total on each later message and status update. A figure
    that is never given is not reported, so its reservation stands; zero gives it back.
    Outside an `Executor` there is no task, and nothing is reported.
    """
    given = {"tokens": tokens, "money_usd": money_usd}
    figures = {name: figure for name, figure in given.items() if figure is not None}
    for name, figure in figures.items():
        if not math.isfinite(figure) or figure < 0:
            raise ValueError(f"{name} must be zero or more, not {figure}")
    if tokens is not None and tokens != int(tokens):
        raise ValueError(f"tokens must be a whole number, not {tokens}")
    if meter := current_meter.get():
        meter.add(figures)
