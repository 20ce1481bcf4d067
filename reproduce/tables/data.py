"""The paper's data sets and forests."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

SEED = 1  # of the split, the forest and the explainers; the default preset was chosen with seed 0

FILES = {
    "MONK-1": "tabular/monks-1/test.csv",
    "WBC": "tabular/wbc.csv",
    "Heart": "tabular/heart.csv",
    "Census": "tabular/census/train.csv",
}


@dataclass(frozen=True)
class Split:
    train: pd.DataFrame
    test: pd.DataFrame  # seen by neither the forest nor the explainers
    train_labels: pd.Series
    test_labels: pd.Series

    def forest(self, trees: int = 100, seed: int = SEED) -> RandomForestClassifier:
        """With one seed, a larger forest begins with the trees of a smaller one."""
        forest = RandomForestClassifier(trees, random_state=seed)
        return forest.fit(self.train, self.train_labels)


def read_split(path: Path, seed: int = SEED) -> Split:
    """80% of the rows, and the rest. Text becomes codes; rows that lack a number go."""
    table = pd.read_csv(path)
    numbers = table.apply(pd.to_numeric, errors="coerce")
    for name in table.columns[numbers.isna().all()]:
        numbers[name] = table[name].astype("category").cat.codes
    numbers = numbers.dropna().astype(float)
    target = numbers.pop(numbers.columns[-1])
    labels = (target > target.min()).astype(int)
    return Split(*train_test_split(numbers, labels, test_size=0.2, random_state=seed))
