"""A real Spark and a real Dask give the single-process results, for any partitioning."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shapwise

ROOT = Path(__file__).parents[2]
WORDS = ["plot", "is", "fun", "but", "confusing", "the"]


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


def loaded_explainers():
    from shapwise import _partitions

    return [explainer._options["threads"] for explainer in _partitions._loaded.values()]


def test_dask(jobs, tmp_path):
    import dask.dataframe as dd
    import pyarrow.parquet
    from dask.distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**settings, host="127.0.0.1") as cluster, Client(cluster) as client:
        for explainer, frame in jobs:
            for partitions in [1, 5]:
                rows = dd.from_pandas(frame, npartitions=partitions)
                shapwise.dask.explain(rows, explainer).to_parquet(tmp_path / "out", overwrite=True)
                found = pyarrow.parquet.read_table(tmp_path / "out").to_pylist()
                assert_as_in_one_process(found, explainer, frame)
        for threads in client.run(loaded_explainers).values():
            assert threads in ([], [1], [1, 1])
