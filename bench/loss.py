"""Each feature's effect on the mean loss (SAGE), against the sage-importance package."""

from functools import partial
from typing import Any

import numpy as np
import sage

import shapwise
from bench.harness import Bench, Timing
from bench.trees_data import census, trained

N_ROWS, N_BACKGROUND, N_SEEDS, REFERENCE_WALKS = 1000, 100, 8, 64
PEER_WALKS, PEER_BATCH = 1024, 64


def run(bench: Bench) -> None:
    table, labels = census(bench)
    model = trained(bench, "xgboost").set_params(n_jobs=bench.threads)
    x, y, background = table[:N_ROWS], labels[:N_ROWS], table[-N_BACKGROUND:]

    def ours(**options: Any) -> Any:
        settings = {"threads": bench.threads, "progress": False, **options}
        audit = shapwise.Explainer(model, background, loss=True, **settings).audit(x, truth=y)
        return -audit.to_frame().set_index("feature")["mean"][x.columns].to_numpy()

    # XGBoost's fastest call: float32 arrays, no DMatrix and no check of names.
    predict = partial(model.get_booster().inplace_predict, validate_features=False)
    imputer = sage.MarginalImputer(predict, background.to_numpy(np.float32))
    cells = x.to_numpy(np.float32), y.to_numpy(int)
    settings = {"batch_size": PEER_BATCH, "detect_convergence": False, "bar": False}
    found = {}

    def walks(count: int) -> None:
        estimator = sage.PermutationEstimator(imputer, random_state=0)
        found["permutation"] = estimator(*cells, n_permutations=count, **settings)

    def kernel(count: int) -> None:
        estimator = sage.KernelEstimator(imputer, random_state=0)
        found["kernel"] = estimator(*cells, n_samples=count * x.shape[1], **settings)

    reference = ours(samples=REFERENCE_WALKS, seed=N_SEEDS)
    error = np.sqrt(np.mean([(ours(seed=seed) - reference) ** 2 for seed in range(N_SEEDS)]))
    work = f"SAGE values of {N_ROWS:,} Census rows (XGBoost, {N_BACKGROUND} background rows)"
    bench.note(f"{work}: error", f"{error:.2g}, where the largest value is {reference.max():.2g}")
    for name, peer in ("permutation", walks), ("kernel", kernel):
        own, start, whole = bench.race(ours, partial(peer, PEER_BATCH), partial(peer, PEER_WALKS))
        theirs = found[name]
        if (np.abs(theirs.values - reference) > 5 * theirs.std + error).any():
            raise AssertionError(f"sage's {name} estimator differs from shapwise beyond its error")

        # Its error falls with the root of its samples. What it spends before those is not counted.
        sampling = Timing(tuple(s - start.median for s in whole.seconds))
        sampling = sampling.scaled(PEER_WALKS / (PEER_WALKS - PEER_BATCH))
        equal = sampling.scaled(np.mean(theirs.std**2) / error**2)
        bench.speedup(work, own, f"sage's {name} estimator, scaled to equal error", equal, 10)
        if peer is walks:
            ratio = (sampling.median / PEER_WALKS) / (own.median / (4 * N_ROWS))
            bench.note(f"{work}: one walk", f"{ratio:.3g}x sage's")
