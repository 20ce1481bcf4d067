"""What runs with different seeds tell: how much of a score is noise, and what remains."""

from collections.abc import Sequence

import numpy as np

from reproduce.figures import Floats, jackknife, mean_of
from reproduce.study import Summary
from reproduce.texts.judge import FAITHFULNESS, PAPER_TOP, TOPS, Lens
from reproduce.texts.lines import Runs


def run_name(method: str, run: int) -> str:
    return f"{method} {run}"


def _by_run(single: Lens, method: str, metric: str) -> Floats:
    """[texts, runs]"""
    return np.hstack([own[metric] for name, own in single.items() if name.split()[0] == method])


def run_means(single: Lens) -> Summary:
    """Each run's mean over the texts, by method and metric."""
    methods = dict.fromkeys(name.split()[0] for name in single if " " in name)
    return {
        method: {m: _by_run(single, method, m).mean(axis=0).tolist() for m in FAITHFULNESS}
        for method in methods
    }


def _products(plain: Floats, reweighted: Floats) -> list[float]:
    """Of one text's scores, each [runs, words], about their means over the words.

    Different runs have independent noise, so a product across runs has none of it on average.
    """
    x, y = (scores - scores.mean(axis=1, keepdims=True) for scores in (plain, reweighted))
    across = ~np.eye(len(x), dtype=bool)
    return [
        *((a @ b.T)[across].mean() for a, b in [(x, x), (y, y), (x, y)]),
        *((a @ a.T).mean() for a in (x, y)),
    ]


def without_noise(plain: Sequence[Floats], reweighted: Sequence[Floats]) -> Summary:
    """The share of noise in the mean of all runs, and how the two scores are related without it."""

    def figures(sums: Floats) -> list[float]:
        xx, yy, xy, noisy_xx, noisy_yy = sums
        if min(xx, yy) <= 0:  # nothing stands out from the noise
            return [1, 1, 0, 0]
        return [1 - xx / noisy_xx, 1 - yy / noisy_yy, xy / xx, xy / np.sqrt(xx * yy)]

    found = jackknife(figures, [_products(*pair) for pair in zip(plain, reweighted, strict=True)])
    return dict(zip(("plain_noise", "noise", "slope", "correlation"), found, strict=True))


def _reweighting(method: str, found: Sequence[Runs], whole: Lens, single: Lens) -> Summary:
    both, metric = (method, f"{method}-uw"), "comprehensiveness"
    scores = ([np.array([run["scores"] for run in own[name]]) for own in found] for name in both)
    plain, reweighted = (_by_run(single, name, metric).mean(axis=1) for name in both)
    reached = whole[method][metric][:, TOPS.index(PAPER_TOP)]
    return without_noise(*scores) | {
        "gain_of_one_run": mean_of(reweighted - plain),
        "gain_of_ceiling": mean_of(single["ceiling"][metric][:, 0] - reached),
    }


def reweighting(found: Sequence[Runs], whole: Lens, single: Lens) -> Summary:
    """For each method that has several runs. `whole` judges their mean, and `single` each one."""
    methods = [name for name in found[0] if run_name(f"{name}-uw", 0) in single]
    return {method: _reweighting(method, found, whole, single) for method in methods}
