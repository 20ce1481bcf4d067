"""The paper's studies, at each scale."""

from dataclasses import replace

from reproduce.study import Study
from reproduce.tables.accuracy import Accuracy
from reproduce.tables.shortfall import Shortfall
from reproduce.tables.timing import Timing
from reproduce.tables.trees import Trees

NAMES = {"MONK-1": "monk", "WBC": "wbc", "Heart": "heart", "Census": "census"}


def studies(scale: str) -> list[Study]:
    tables = [Accuracy(name, table) for table, name in NAMES.items()]
    if scale == "small":
        tables[-1] = replace(tables[-1], rows=20, paper_rows=2000, default_rows=1000)
    if scale == "smoke":
        tables = [replace(t, rows=4, draws=20, paper_rows=60, epochs=1) for t in tables]
        trees, timing = Trees(sizes=(3, 6, 12), rows=4, budget=100), Timing(tuple(tables), 0)
        return [*tables, Shortfall((tables[0].paper,), rows=4), trees, timing]
    monk, wbc = (table.paper for table in tables[:2])
    shortfall = Shortfall(
        (monk, replace(monk, epochs=400), replace(monk, epochs=400, rows=432), wbc)
    )
    return [*tables, shortfall, Trees(), Timing(tuple(tables))]
