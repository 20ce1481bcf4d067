"""A real Spark and a real Dask give the single-process results, for any partitioning."""

import sys
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shapwise

ROOT = Path(__file__).parents[2]
WORDS = ["plot", "is", "fun", "but", "confusing", "the"]
REASONS = 2, "positive", {"income": "Income too low"}


@pytest.fixture(scope="module")
def jobs():
    """Explainers with their rows: a text model that samples, with a bad row, and a forest."""
    generator = np.random.default_rng(0)
    texts = [" ".join(generator.choice(WORDS, size)) for size in range(6, 14)]
    reviews = pd.DataFrame({"id": range(9), "text": [*texts, None]})
    loans = pd.read_csv(ROOT / "examples" / "loans.csv").head(50).assign(id=range(50))
    return [
        (shapwise.Explainer(ROOT / "tests/fixtures/checkpoints/distilbert", seed=4), reviews),
        (shapwise.Explainer(ROOT / "examples/loans-forest.safetensors", target="all"), loans),
    ]


@pytest.fixture(scope="module", autouse=True)
def worker_environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "python"))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        yield


def assert_as_in_one_process(found, explainer, frame):
    found = sorted(found, key=lambda entry: (entry["id"], entry["output"] or ""))
    expected = [line for row in explainer.iter(frame) for line in row.lines]
    assert [entry["id"] for entry in found] == [line["index"] for line in expected]
    for entry, line in zip(found, expected, strict=True):
        assert (entry["error"] is None) == ("error" not in line)
        if "error" not in line:
            assert (entry["output"], entry["prediction"]) == (line["output"], line["prediction"])
            for column, key in [("features", "name"), ("values", "value"), ("low", "low")]:
                assert entry[column] == [feature[key] for feature in line["features"]]


def assert_the_same_reasons(found, explainer, frame):
    expected = explainer(frame).reasons(*REASONS, library="pyarrow").rename_columns({"index": "id"})
    order = [("id", "ascending"), ("output", "ascending")]
    assert found.column_names[: expected.num_columns] == expected.column_names
    found = found.select(expected.column_names).sort_by(order)
    assert found.to_pylist() == expected.sort_by(order).to_pylist()


def test_spark(jobs, tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_WORKER_DIR", str(tmp_path))
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    with builder.config("spark.ui.enabled", "false").getOrCreate() as spark:
        for number, (explainer, frame) in enumerate(jobs):
            frame.to_parquet(tmp_path / f"{number}.parquet")
            rows = spark.read.parquet(str(tmp_path / f"{number}.parquet"))
            for partitions in [1, 5]:
                explained = shapwise.spark.explain(
                    rows.repartition(partitions), explainer, keep="id"
                )
                assert explained.schema["values"].dataType.simpleString() == "array<double>"
                found = [entry.asDict() for entry in explained.collect()]
                assert_as_in_one_process(found, explainer, frame)
        reasons = shapwise.spark.reasons(rows.repartition(3), explainer, *REASONS, keep="id")
        assert_the_same_reasons(reasons.toArrow(), explainer, frame)
        check_kept_columns(spark, tmp_path)


def check_kept_columns(spark, folder):
    """Nulls lie beside some of these cells and not beside others, as the partitions fall."""
    moment = datetime(2024, 10, 27, 0, 30, 0, 1, UTC)
    table = pa.table(
        {
            "row": range(4),
            "id": [2**63 - 1, None, 2**53 + 1, -(2**63)],
            "sum": pa.array([Decimal("1234567890123456789.01"), None] * 2, pa.decimal128(30, 2)),
            "at": [moment, None] * 2,
            "share": [float("nan"), None] * 2,
            "shop": [7, 7, None, 8],
        }
    )
    pq.write_table(table, folder / "kept.parquet")
    rows = spark.read.parquet(str(folder / "kept.parquet"))
    explainer = shapwise.Explainer(
        lambda frame: (frame["shop"].astype(str) == "7").to_numpy(float),
        pd.DataFrame({"shop": pd.array([8], "Int64")}),
    )
    for partitions in [1, 4]:
        explained = shapwise.spark.explain(rows.repartition(partitions), explainer).sort("row")
        found = explained.toArrow()
        assert repr(found.select(table.column_names).to_pylist()) == repr(
            rows.toArrow().to_pylist()
        )
        assert found["prediction"].to_pylist() == [1, 1, 0, 0]


def loaded_explainers():
    from shapwise import _partitions

    return [explainer._options["threads"] for explainer in _partitions._loaded.values()]


def test_dask(jobs, tmp_path):
    import dask.dataframe as dd
    from dask.distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**settings, host="127.0.0.1") as cluster, Client(cluster) as client:
        for explainer, frame in jobs:
            for partitions in [1, 5]:
                rows = dd.from_pandas(frame, npartitions=partitions)
                shapwise.dask.explain(rows, explainer).to_parquet(tmp_path / "out", overwrite=True)
                found = pq.read_table(tmp_path / "out").to_pylist()
                assert_as_in_one_process(found, explainer, frame)
        reasons = shapwise.dask.reasons(rows, explainer, *REASONS, keep="id")
        reasons.to_parquet(tmp_path / "reasons")
        assert_the_same_reasons(pq.read_table(tmp_path / "reasons"), explainer, frame)
        for threads in client.run(loaded_explainers).values():
            assert threads in ([], [1], [1, 1])


def test_dask_never_gives_a_model_a_partitions_own_codes():
    import dask.dataframe as dd
    import xgboost

    codes = np.repeat([0, 1, 2], 20)
    model = xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, feature_types=["c"])
    explainer = shapwise.Explainer(model.fit(codes[:, None], codes))
    ids = pd.array([None, *range(2**62, 2**62 + 59)], "Int64")
    rows = dd.from_pandas(pd.DataFrame({"shop": 10 * codes + 5, "id": ids}), npartitions=3)
    with pytest.raises(ValueError, match="'shop' are unknown"):
        shapwise.dask.explain(rows.astype({"shop": "category"}), explainer, keep="id")
    explainer = shapwise.Explainer(model, keep="id")
    known = rows.astype({"shop": pd.CategoricalDtype([5, 15, 25])})
    found = shapwise.dask.explain(known, explainer).compute(scheduler="synchronous")
    assert found["id"].array.equals(ids)
    np.testing.assert_allclose(found["prediction"], model.predict(codes[:, None]), atol=1e-6)
