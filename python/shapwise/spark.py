"""Explaining a Spark data frame. Each executor needs shapwise, pandas and pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pyspark.sql import types

from ._explainer import Explainer
from ._partitions import COLUMNS, Shipment


def explain(df: Any, explainer: Explainer, *, keep: Any = None) -> Any:
    """A lazy data frame with a line for each row and output: the kept columns (by default the
    explainer's `keep`, or all), then `output`, `prediction`, `base`, the lists `features`,
    `values`, `se`, `low`, `high` and `notes`, and `error`."""
    cores = int(df.sparkSession.conf.get("spark.task.cpus", "1"))
    shipment = Shipment(explainer, df.columns, keep, cores)
    fields = [df.schema[name] for name in shipment.keep]
    for name, (item, is_list) in COLUMNS.items():
        kind = types.StringType() if item is str else types.DoubleType()
        fields.append(types.StructField(name, types.ArrayType(kind) if is_list else kind))

    def explain_partition(frames: Iterator[Any]) -> Iterator[Any]:
        return (shipment.explain(frame) for frame in frames)

    return df.mapInPandas(explain_partition, types.StructType(fields))
