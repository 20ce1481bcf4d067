"""Rows side by side, so that an accelerator gets large batches and never waits for an estimator.

Each row's estimator runs on a thread, its lane, and hands what it wants scored to the caller's
thread, where PyTorch's streams and autocast are the user's. Two teams of lanes take turns: one is
scored while the other estimates. Turns follow the rows' order and never the clock, so a call forms
the same batches each time.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from .. import _native
from .._progress import Callback

LANES = 8

Item = TypeVar("Item")
Score = TypeVar("Score")
_own = threading.local()


def joined(score: Callable[[list[Item]], list[Score]], items: list[Item]) -> list[Score]:
    """`score(items)`. On a lane, that call holds other lanes' items too."""
    lane: _Lane | None = getattr(_own, "lane", None)
    if lane is None:
        return score(items)
    lane.asks.put((score, items))
    scores: list[Score] | None = lane.answers.get()
    if scores is None:
        lane.answers.put(None)  # for any further question
        raise CancelledError
    return scores


class _Lane:
    def __init__(self, pool: ThreadPoolExecutor, job: Callable[[], _native.Results]) -> None:
        self.asks: SimpleQueue[Any] = SimpleQueue()  # None: it has ended
        self.answers: SimpleQueue[Any] = SimpleQueue()  # None: it must end
        self.outcome = pool.submit(self._work, job)

    def _work(self, job: Callable[[], _native.Results]) -> _native.Results:
        _own.lane = self
        try:
            return job()
        finally:
            self.asks.put(None)


def _serve(team: list[_Lane]) -> list[_Lane]:
    """Answers each lane's next question. Gives those that had one."""
    asks = {lane: ask for lane in team if (ask := lane.asks.get())}
    for lane in team:
        if lane not in asks:
            lane.outcome.result()  # a row's exception ends the call at once
    for score in dict.fromkeys(score for score, _ in asks.values()):
        askers = {lane: items for lane, (own, items) in asks.items() if own == score}
        scores = iter(score([item for items in askers.values() for item in items]))
        for lane, items in askers.items():
            lane.answers.put(list(itertools.islice(scores, len(items))))
    return list(asks)


def run_rows(
    explainer: _native.Explainer, task: int, rows: _native.Rows, report: Callback | None
) -> list[_native.Results]:
    """As `_native.run`, with results for each row."""
    each = (_native.borrow_rows(rows, row, 1) for row in range(_native.count_rows(rows)))
    jobs = [partial(_native.run, explainer, task, one, None) for one in each]
    lanes: list[_Lane] = []
    teams: list[list[_Lane]] = [[], []]
    size = min(LANES, len(jobs) + 1) // 2
    with ThreadPoolExecutor(LANES, "shapwise") as pool:
        try:
            while any(teams) or len(lanes) < len(jobs):
                for team in teams:
                    while len(team) < size and len(lanes) < len(jobs):
                        lanes.append(_Lane(pool, jobs[len(lanes)]))
                        team.append(lanes[-1])
                for team in teams:
                    team[:] = _serve(team)
                if report:
                    report("Explaining", (len(lanes) - sum(map(len, teams))) / len(jobs))
        finally:
            for lane in lanes:
                lane.answers.put(None)
    return [lane.outcome.result() for lane in lanes]
