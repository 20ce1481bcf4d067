"""Loss values against the sage-importance package, on real boosted models."""

import numpy as np
import pytest
import sage
import xgboost

import shapwise


@pytest.mark.parametrize("loss", ["cross entropy", "mse"])
def test_negated_means_are_sage_values(loss):
    chance = np.random.default_rng(0)
    x = chance.normal(size=(400, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2] + chance.normal(size=400)
    kind, y = (xgboost.XGBRegressor, y) if loss == "mse" else (xgboost.XGBClassifier, 1 * (y > 0))
    model, background = kind(n_estimators=10, max_depth=3, n_jobs=1).fit(x, y), x[-8:]
    estimator = sage.PermutationEstimator(sage.MarginalImputer(model, background), loss, 1, 0)
    theirs = estimator(x, y, n_permutations=30_000, detect_convergence=False, bar=False)
    assert theirs.std.max() < 0.02 * theirs.values.max()

    explainer = shapwise.Explainer(model, background)
    for rows in explainer.loss(x, y), explainer.audit(x, truth=y, loss=True).rows:
        assert (abs(-np.mean(rows.values, 0) - theirs.values) <= 4 * theirs.std).all()
