"""The progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TypeAlias

Callback: TypeAlias = Callable[[str, float], object]
Choice: TypeAlias = bool | Callback | None

_WIDTH = 20
_SECONDS_BEFORE_SHOWING = 0.5


class Progress:
    """A context that gives the callback for one long call, and wipes the bar afterwards.

    `choice` is True, False, a function of (stage, fraction), or None for a bar where a person is
    watching: on a terminal or in a notebook.
    """

    def __init__(self, choice: Choice) -> None:
        self._choice = choice
        self._began = time.monotonic()
        self._fraction = 0.0
        self._shown = 0

    def __enter__(self) -> Callback | None:
        if callable(self._choice):
            return self._choice
        return None if self._choice is False else self._draw

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._write("")

    def _draw(self, stage: str, fraction: float) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        if not (self._choice or watched):
            return
        if fraction < self._fraction - 0.5:  # another stage has begun
            self._began = time.monotonic()
        self._fraction = fraction
        spent = time.monotonic() - self._began
        if spent > _SECONDS_BEFORE_SHOWING:
            left = f"{spent * (1 - fraction) / fraction:.0f} s left" if fraction > 0 else ""
            self._write(f"{stage} [{'#' * int(fraction * _WIDTH):{_WIDTH}}] {fraction:.0%} {left}")

    def _write(self, line: str) -> None:
        print(f"\r{line:{self._shown}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._shown = len(line)
