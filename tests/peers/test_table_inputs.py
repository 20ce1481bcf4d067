"""Rows and backgrounds that come from torch and shap."""

import numpy as np
import pytest
import shap
import torch

import shapwise

CELLS = np.random.default_rng(0).normal(size=(20, 3))


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.int64])
def test_a_tensor_stays_a_tensor(dtype):
    rows = torch.tensor(4 * CELLS).to(dtype)

    def first(table):
        assert table.dtype == dtype
        return table[:, 0]

    column = rows[:, 0].double().numpy()
    values = shapwise.Explainer(first, rows)(rows[:2]).values
    np.testing.assert_allclose(values[:, 0], column[:2] - column.mean(), atol=1e-12)


def test_a_network_that_is_still_training_is_refused():
    network = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1))
    rows = torch.tensor(CELLS, dtype=torch.float32)
    with pytest.raises(ValueError, match=r"call eval\(\)"):
        shapwise.Explainer(network, rows)
    assert network[0].num_batches_tracked == 0
    result = shapwise.Explainer(network.eval(), rows)(rows[:2])
    np.testing.assert_allclose(result.predictions, network(rows[:2])[:, 0].detach(), atol=1e-6)


def test_shaps_backgrounds_work_or_are_refused_by_name():
    def total(table):
        return table.sum(axis=1)

    result = shapwise.Explainer(total, shap.maskers.Independent(CELLS))(CELLS[:1])
    np.testing.assert_allclose(result.values, CELLS[:1] - CELLS.mean(axis=0))
    with pytest.raises(TypeError, match=r"shap\.sample"):
        shapwise.Explainer(total, shap.kmeans(CELLS, 2))
    with pytest.raises(TypeError, match=r"Partition .* masker's rows"):
        shapwise.Explainer(total, shap.maskers.Partition(CELLS))
