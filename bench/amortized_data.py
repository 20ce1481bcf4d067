"""The data sets and forests of the Interval FastSHAP paper."""

from dataclasses import dataclass

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from bench.harness import Bench

FILES = {
    "MONK-1": "tabular/monks-1/test.csv",
    "WBC": "tabular/wbc.csv",
    "Heart": "tabular/heart.csv",
    "Census": "tabular/census/train.csv",
}


@dataclass(frozen=True)
class Study:
    forest: RandomForestClassifier
    train: pd.DataFrame
    test: pd.DataFrame  # seen by neither the forest nor the explainer


def load_study(bench: Bench, name: str, seed: int) -> Study:
    """A default forest on 80% of the rows. Text becomes codes; incomplete numeric rows go."""
    missing = [] if name == "Census" else ["?"]
    table = pd.read_csv(bench.data(FILES[name]), na_values=missing).dropna()
    table = table.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
    target = table.pop(table.columns[-1])
    train, test, labels, _ = train_test_split(
        table.astype(float), target > target.min(), test_size=0.2, random_state=seed
    )
    forest = RandomForestClassifier(random_state=seed, n_jobs=bench.threads).fit(train, labels)
    return Study(forest.set_params(n_jobs=None), train, test)
