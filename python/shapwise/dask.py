"""Explaining a Dask data frame. Each worker needs shapwise, pandas and pyarrow."""

from __future__ import annotations

from typing import Any

import pandas as pd
import pyarrow as pa
from dask import delayed

from ._explainer import Explainer
from ._partitions import COLUMNS, Shipment


def _dtypes() -> dict[str, Any]:
    """Arrow's types, so that the lists reach Parquet as lists."""
    dtypes = {}
    for name, (item, is_list) in COLUMNS.items():
        kind = pa.string() if item is str else pa.float64()
        dtypes[name] = pd.ArrowDtype(pa.list_(kind) if is_list else kind)
    return dtypes


def _explain_partition(frame: Any, shipment: Shipment) -> Any:
    return shipment.explain(frame).astype(_dtypes())


def explain(df: Any, explainer: Explainer, *, keep: Any = None, threads: int = 1) -> Any:
    """A lazy data frame with the columns of `shapwise.spark.explain`, and the input's index.

    Dask gives a task one core, so `threads` is 1 unless the workers have cores to spare.
    """
    shipment = Shipment(explainer, list(df.columns), keep, threads)
    empty = {name: pd.Series(dtype=dtype).array for name, dtype in _dtypes().items()}
    meta = df._meta[shipment.keep].assign(**empty)
    return df.map_partitions(_explain_partition, delayed(shipment, traverse=False), meta=meta)
