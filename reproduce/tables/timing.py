"""Table 3: the time for one row, called from Python. It needs an idle machine."""

import time
from dataclasses import dataclass
from functools import partial

import pandas as pd

from reproduce.figures import Figure, mean_of
from reproduce.study import Lab, Summary
from reproduce.tables.accuracy import Accuracy
from reproduce.tables.routes import Route, Training, Workshop, as_route

FEWEST_TRAINING_ROWS = 60
FEWEST_CALLS = 4
SECONDS_A_TABLE = 5


@dataclass(frozen=True)
class Timing:
    tables: tuple[Accuracy, ...]
    seconds: float = 0.1  # for each route, unless FEWEST_CALLS take longer
    name: str = "timing"

    def estimate(self, lab: Lab) -> dict[object, float]:
        parts = {key: cost for table in self.tables for key, cost in table.trainings(lab).items()}
        return parts | {self.name: SECONDS_A_TABLE * len(self.tables)}

    def _time(self, route: Route, rows: pd.DataFrame) -> Figure:
        route(rows[:1])
        times: list[float] = []
        while len(times) < FEWEST_CALLS or sum(times) < self.seconds:
            row = rows.iloc[[len(times) % len(rows)]]
            start = time.perf_counter()
            route(row)
            times.append(time.perf_counter() - start)
        return mean_of(times)

    def _time_table(self, lab: Lab, table: Accuracy) -> Summary:
        shop = Workshop(lab, table.table)
        # A network's speed does not depend on what it has learned.
        plain = Training(table.table, "paper", FEWEST_TRAINING_ROWS, epochs=1, bounds=False)
        trainings = {"paper": table.paper, "default": table.default, "plain": plain}
        routes = {name: as_route(shop.explainer(each)) for name, each in trainings.items()}
        routes |= shop.rivals(table.paper, table.draws)
        return {
            name: lab.pieces.piece((self, table, name), partial(self._time, route, shop.split.test))
            for name, route in routes.items()
        }

    def run(self, lab: Lab) -> Summary:
        return {"tables": {table.table: self._time_table(lab, table) for table in self.tables}}
