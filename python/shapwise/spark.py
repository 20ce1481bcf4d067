"""Explaining a Spark data frame. Each executor needs shapwise, pandas and pyarrow."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import types
from pyspark.sql.pandas.types import from_arrow_schema

from ._explainer import Explainer
from ._partitions import Shipment
from ._reasons import By, Reasons, Wording

_NULLABLE = {
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


def _explain_batch(batch: Any, shipment: Shipment, zone: str) -> Any:
    """Kept columns never leave Arrow. A null would turn its neighbours into floats, so the rows
    that have one go apart, in nullable types: a row's types then depend on that row alone."""
    has_null = np.zeros(len(batch), bool)
    for column in batch.columns:
        if column.type in _NULLABLE:
            has_null |= column.is_null().to_numpy(False)
    positions, tables = [], []
    for chosen, mapper in [(~has_null, None), (has_null, _NULLABLE.get)]:
        if chosen.any():
            frame = batch.filter(chosen).to_pandas(types_mapper=mapper)
            for name in frame.select_dtypes("datetimetz"):  # as Spark's own toPandas gives them
                frame[name] = frame[name].dt.tz_convert(zone).dt.tz_localize(None)
            rows, table = shipment.explain(frame)
            positions.append(np.flatnonzero(chosen)[rows])
            tables.append(table)
    rows = np.concatenate(positions)
    order = np.argsort(rows, kind="stable")
    kept, table = (
        batch.select(shipment.keep).take(rows[order]),
        pa.concat_tables(tables).take(order),
    )
    return pa.table([*kept.columns, *table.columns], [*shipment.keep, *table.column_names])


def explain(df: Any, explainer: Explainer, *, keep: Any = None) -> Any:
    """A lazy data frame with a line for each row and output: the kept columns (by default the
    explainer's `keep`, or all), then `output`, `prediction`, `base`, the lists `features`,
    `values`, `se`, `low`, `high` and `notes`, and `error`."""
    return _mapped(df, explainer, keep, None)


def reasons(
    df: Any,
    explainer: Explainer,
    count: int = 4,
    by: By = "magnitude",
    wording: Wording = None,
    *,
    keep: Any = None,
) -> Any:
    """A lazy data frame with the kept columns, and then those of `Explanation.reasons`."""
    return _mapped(df, explainer, keep, Reasons.of(count, by, wording))


def _mapped(df: Any, explainer: Explainer, keep: Any, asked: Reasons | None) -> Any:
    cores = int(df.sparkSession.conf.get("spark.task.cpus", "1"))
    zone = df.sparkSession.conf.get("spark.sql.session.timeZone")
    shipment = Shipment(explainer, df.columns, keep, cores, asked)
    fields = [*(df.schema[name] for name in shipment.keep), *from_arrow_schema(shipment.schema)]

    def explain_partition(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in filter(len, batches):
            yield from _explain_batch(batch, shipment, zone).to_batches()

    return df.mapInArrow(explain_partition, types.StructType(fields))
