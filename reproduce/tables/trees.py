"""Figures 4 and 5: midpoints and widths against the number of trees."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reproduce.figures import mean_of
from reproduce.study import Lab, Summary
from reproduce.tables.routes import Workshop

TREE_CALLS_A_SECOND = 2e7


@dataclass(frozen=True)
class Trees:
    """On the forests' own bounds, so that no network's error hides the trend. All sizes of forest
    get the same coalitions and donor rows."""

    name: str = "trees"
    tables: tuple[str, ...] = ("MONK-1", "Heart")
    sizes: tuple[int, ...] = (10, 20, 50, 100, 200, 500, 1000)
    rows: int = 50
    budget: int = 4000

    def estimate(self, lab: Lab) -> dict[object, float]:
        calls = len(self.tables) * sum(self.sizes) * self.rows * self.budget
        return {self.name: calls / TREE_CALLS_A_SECOND}

    def _values(self, shop: Workshop, size: int) -> object:
        route = shop.on_forest(shop.split.forest(size), self.budget)
        return route(shop.split.test[: self.rows]).tolist()

    def _trend(self, shop: Workshop) -> Summary:
        found = [
            shop.lab.pieces.piece((self, shop.table, size), partial(self._values, shop, size))
            for size in self.sizes
        ]
        midpoints, half_widths = np.array(found).swapaxes(0, 1)  # [sizes, rows, features]
        widths = half_widths.mean(axis=2)
        steps = np.linalg.norm(np.diff(midpoints, axis=0), axis=2)
        return {
            "features": list(shop.split.train.columns),
            "midpoints": np.abs(midpoints).mean(axis=1).tolist(),
            "half_widths": [mean_of(width) for width in widths],
            "steps": [mean_of(step) for step in steps],
            "narrowing": mean_of(widths[0] - widths[-1]),
            "settling": mean_of(steps[0] - steps[-1]),
        }

    def run(self, lab: Lab) -> Summary:
        trends = {table: self._trend(Workshop(lab, table)) for table in self.tables}
        return {"sizes": self.sizes, "tables": trends}
