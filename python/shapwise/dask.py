"""Explaining a Dask data frame. Each worker needs shapwise, pandas and pyarrow."""

from __future__ import annotations

from typing import Any

import pandas as pd
from dask import delayed
from dask.dataframe.utils import has_known_categories

from ._explainer import Explainer
from ._partitions import Shipment
from ._reasons import By, Reasons, Wording


def _beside(kept: Any, table: Any) -> Any:
    """In Arrow's types, so that the lists reach Parquet as lists."""
    arrays = {name: pd.arrays.ArrowExtensionArray(table[name]) for name in table.column_names}
    return kept.assign(**arrays)


def _explain_partition(frame: Any, shipment: Shipment) -> Any:
    positions, table = shipment.explain(frame)
    return _beside(frame[shipment.keep].iloc[positions], table)


def _refuse_unknown_codes(meta: Any, facts: dict[str, Any]) -> None:
    """Dask numbers unknown categories anew in each partition."""
    categories = facts.get("categories", {})
    coded = {name.strip().lower() for name, labels in categories.items() if not labels}
    for name in meta.select_dtypes("category") if coded else ():
        is_read = str(name).strip().lower() in coded or not facts["named_features"]
        if is_read and not has_known_categories(meta[name]):
            raise ValueError(
                f"the model reads categories by their codes, but those of {name!r} are unknown, "
                "and so differ between partitions; list them in the order of training: "
                f"df.astype({{{name!r}: pandas.CategoricalDtype([...])}})"
            )


def explain(df: Any, explainer: Explainer, *, keep: Any = None, threads: int = 1) -> Any:
    """A lazy data frame with the columns of `shapwise.spark.explain`, and the input's index.

    Dask gives a task one core, so `threads` is 1 unless the workers have cores to spare.
    """
    return _mapped(df, explainer, keep, threads, None)


def reasons(
    df: Any,
    explainer: Explainer,
    count: int = 4,
    by: By = "magnitude",
    wording: Wording = None,
    *,
    keep: Any = None,
    threads: int = 1,
) -> Any:
    """A lazy data frame with the columns of `shapwise.spark.reasons`, and the input's index."""
    return _mapped(df, explainer, keep, threads, Reasons.of(count, by, wording))


def _mapped(df: Any, explainer: Explainer, keep: Any, threads: int, asked: Reasons | None) -> Any:
    if not hasattr(df, "map_partitions"):
        raise TypeError("this is no Dask data frame; for one in memory, call explainer(rows)")
    shipment = Shipment(explainer, list(df.columns), keep, threads, asked)
    _refuse_unknown_codes(df._meta.drop(columns=shipment.unread), shipment.facts)
    meta = _beside(df._meta[shipment.keep], shipment.schema.empty_table())
    return df.map_partitions(_explain_partition, delayed(shipment, traverse=False), meta=meta)
