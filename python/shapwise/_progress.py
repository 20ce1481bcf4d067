"""The progress bar."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Callback: TypeAlias = Callable[[str, float], object]
Choice: TypeAlias = bool | Callback | None

_WIDTH = 20
_SECONDS_BEFORE_SHOWING = 0.5


@contextmanager
def reporting(choice: Choice) -> Iterator[Callback | None]:
    """Gives the callback for one long call, and wipes the bar afterwards.

    `choice` is True, False, a function of (stage, fraction), or None for a bar where a person is
    watching: on a terminal or in a notebook.
    """
    began, last, shown = time.monotonic(), 0.0, 0

    def draw(stage: str, fraction: float) -> None:
        nonlocal began, last, shown
        if fraction < last - 0.5:  # another stage has begun
            began = time.monotonic()
        last, spent = fraction, time.monotonic() - began
        watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
        if (choice or watched) and spent > _SECONDS_BEFORE_SHOWING:
            left = f"{spent * (1 - fraction) / fraction:.0f} s left" if fraction > 0 else ""
            line = f"{stage} [{'#' * int(fraction * _WIDTH):{_WIDTH}}] {fraction:.0%} {left}"
            print(f"\r{line:{shown}}", end="", file=sys.stderr, flush=True)
            shown = len(line)

    try:
        yield choice if callable(choice) else None if choice is False else draw
    finally:
        if shown:
            print(f"\r{'':{shown}}", end="\r", file=sys.stderr, flush=True)
