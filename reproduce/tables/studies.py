"""The paper's studies, at each scale."""

from dataclasses import replace

from reproduce.study import Study
from reproduce.tables.ablation import Ablation
from reproduce.tables.accuracy import Accuracy
from reproduce.tables.authors_explainer import Recipe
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
        return [*tables, Ablation((tables[0].paper,), (Recipe(16, epochs=2),), 4), trees, timing]
    recipes = Recipe(), Recipe(width=128), Recipe(leaky=False), Recipe(128, False, 200)
    ablation = Ablation((tables[0].paper, tables[1].paper), recipes)
    return [*tables, ablation, Trees(), Timing(tuple(tables))]
