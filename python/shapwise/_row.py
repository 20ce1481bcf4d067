"""One row's explanation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ._records import Floats, Numbers, Records


@dataclass(frozen=True)
class Reason:
    """A feature in a ranking. `could_swap` says that its interval overlaps another feature's, so
    noise could change its rank; it is None without intervals."""

    name: str
    data: Any
    value: float
    low: float | None
    high: float | None
    could_swap: bool | None


@dataclass(frozen=True)
class Pair:
    """An interaction between the features at two positions; directed for the asymmetric index."""

    source: int
    target: int
    names: tuple[str, str]
    value: float
    low: float | None
    high: float | None


class Row:
    """Arrays run over features, with a last axis of outputs only if there are several."""

    def __init__(self, records: Records, numbers: Numbers) -> None:
        self._records = records
        self._numbers = numbers

    @cached_property
    def lines(self) -> list[dict[str, Any]]:
        """The row as a result file holds it: a dict for each output."""
        return self._records.lines(self._numbers)

    @property
    def index(self) -> int:
        return int(self.lines[0]["index"])

    @property
    def error(self) -> str | None:
        """Why the row has no values, or None."""
        return self.lines[0].get("error")

    @property
    def text(self) -> str | None:
        return self.lines[0].get("text")

    @property
    def text_pair(self) -> str | None:
        return self.lines[0].get("text_pair")

    @property
    def keep(self) -> dict[str, Any]:
        return dict(self.lines[0].get("keep") or {})

    @property
    def method(self) -> dict[str, Any]:
        """All that is needed to repeat the run."""
        return dict(self.lines[0].get("method") or {})

    @property
    def scale(self) -> str | None:
        return self.lines[0].get("scale")

    @property
    def additive(self) -> bool:
        """Whether the base and the values add up to the prediction; if not, they only rank."""
        return bool(self.lines[0].get("additive"))

    @property
    def interval(self) -> dict[str, Any] | None:
        """The intervals' kind and level."""
        return self.lines[0].get("interval")

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(n for line in self.lines for n in line.get("notes", [])))

    @property
    def outputs(self) -> list[str]:
        return [line["output"] for line in self.lines if "output" in line]

    @property
    def feature_names(self) -> list[str]:
        return [feature["name"] for feature in self.lines[0].get("features", [])]

    @property
    def data(self) -> list[Any]:
        """A table's cells, with categories by label; None for a missing cell, a group or a word."""
        return [feature.get("data") for feature in self.lines[0].get("features", [])]

    @property
    def values(self) -> Floats:
        return self._by_feature("value")

    @property
    def se(self) -> Floats | None:
        return self._if_present("se")

    @property
    def low(self) -> Floats | None:
        return self._if_present("low")

    @property
    def high(self) -> Floats | None:
        return self._if_present("high")

    @property
    def base_values(self) -> Floats:
        return _without_single_output(np.array([line.get("base") for line in self.lines], float))

    @property
    def predictions(self) -> Floats:
        by_output = [line.get("prediction") for line in self.lines]
        return _without_single_output(np.array(by_output, float))

    @property
    def pairs(self) -> list[Pair]:
        """The interactions of a single output, strongest first."""
        names = self.feature_names
        pairs = [
            Pair(
                p["from"],
                p["to"],
                (names[p["from"]], names[p["to"]]),
                p["value"],
                p.get("low"),
                p.get("high"),
            )
            for p in self._single_line().get("pairs", [])
        ]
        return sorted(pairs, key=lambda pair: -abs(pair.value))

    def for_output(self, label: object) -> Row:
        """The part that explains one output."""
        if str(label) not in self.outputs:
            raise KeyError(f"{label!r} is not among this row's outputs, {self.outputs}")
        return Row(self._records, self._numbers[[self.outputs.index(str(label))]])

    def top(
        self, count: int = 4, by: Literal["magnitude", "positive", "negative"] = "magnitude"
    ) -> list[Reason]:
        """Reason codes: the strongest features, or those that raise or lower the output most."""
        if by not in ("magnitude", "positive", "negative"):
            raise ValueError(f"by cannot be {by!r}; choose magnitude, positive or negative")
        features = self._single_line().get("features", [])
        values, low, high = self.values, self.low, self.high
        sign = np.where(values < 0 if by == "magnitude" else by == "negative", -1, 1)
        strength = sign * values
        could_swap: list[bool | None] = [None] * len(values)
        if low is not None and high is not None:
            least, most = np.sort([sign * low, sign * high], axis=0)
            if by == "magnitude":
                least, most = np.maximum(least, 0), np.maximum(most, -least)
            overlap = (least[:, None] <= most) & (most[:, None] >= least)
            overlap &= (least < most)[:, None] | (least < most)  # exact ties are not noise
            np.fill_diagonal(overlap, False)
            could_swap = list(overlap.any(axis=1).tolist())
        ranked = [
            i for i in np.argsort(-strength, kind="stable") if by == "magnitude" or strength[i] > 0
        ]
        return [_reason(features[i], could_swap[i]) for i in ranked[:count]]

    def __repr__(self) -> str:
        return self._records.pretty(self._numbers)

    def _repr_html_(self) -> str:
        return self._records.frame(self._numbers, min(320 + 26 * len(self.feature_names), 720))

    def _single_line(self) -> dict[str, Any]:
        if len(self.lines) > 1:
            raise ValueError(f"the row explains {self.outputs}; choose one with for_output()")
        if self.error:
            raise ValueError(f"row {self.index} has no values: {self.error}")
        return self.lines[0]

    def _by_feature(self, key: str) -> Floats:
        by_output = [[f.get(key) for f in line.get("features", [])] for line in self.lines]
        return _without_single_output(np.array(by_output, float).T)

    def _if_present(self, key: str) -> Floats | None:
        present = any(key in feature for feature in self.lines[0].get("features", []))
        return self._by_feature(key) if present else None


def _without_single_output(array: Floats) -> Floats:
    return array[..., 0][()] if array.shape[-1] == 1 else array


def _reason(feature: dict[str, Any], could_swap: bool | None) -> Reason:
    low, high = feature.get("low"), feature.get("high")
    return Reason(feature["name"], feature.get("data"), feature["value"], low, high, could_swap)
