"""One row's explanation."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._reasons import By, Reasons
from ._records import Floats, Numbers, Records, without_correlations


@dataclass(frozen=True)
class Reason:
    """A feature in a ranking. `could_swap` says that noise could change its rank or its sign; it
    is None for sampled values without intervals."""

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


@dataclass(frozen=True)
class Section:
    """A sentence or paragraph of a long text. `features` are its positions among the row's, whose
    values add up to its own: several if it was opened into words."""

    text: str
    value: float
    se: float | None
    low: float | None
    high: float | None
    features: range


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
        return int(self._records.floats("index", self._numbers)[0])

    @cached_property
    def error(self) -> str | None:
        """Why the row has no values, or None."""
        return self._text("error")

    @property
    def text(self) -> str | None:
        return self._text("text")

    @property
    def text_pair(self) -> str | None:
        return self._text("text_pair")

    @property
    def held(self) -> str | None:
        """The side of a pair that was always present: "text", "text_pair" or None."""
        return self._object("details").get("held")

    @property
    def span(self) -> str | None:
        """The entity or answer that a single output explains; its place is in `lines`."""
        self._check_single()
        extent = self._object("details").get("span")
        return None if extent is None else self._text_at(extent)

    @property
    def sections(self) -> list[Section]:
        """The upper level of a long text's single output, in the text's order; else empty."""
        self._check_single()
        return [
            Section(
                self._text_at(section),
                section["value"],
                section.get("se"),
                section.get("low"),
                section.get("high"),
                range(section["first"], section["first"] + section["count"]),
            )
            for section in self._object("details").get("sections", [])
        ]

    @property
    def keep(self) -> dict[str, Any]:
        return self._object("keep")

    @property
    def method(self) -> dict[str, Any]:
        """All that is needed to repeat the run."""
        return self._object("method")

    @property
    def scale(self) -> str | None:
        return self._text("scale")

    @property
    def additive(self) -> bool:
        """Whether the base and the values add up to the prediction; if not, they only rank."""
        return bool(self._records.floats("additive", self._numbers)[0])

    @property
    def interval(self) -> dict[str, Any] | None:
        """The intervals' kind and level."""
        if (kind := self._text("interval")) is None:
            return None
        (level,) = _or_none(self._records.floats("level", self._numbers[:1]))
        interval = {"kind": kind, "level": level} | self._object("interval_details")
        return without_correlations(interval)

    @property
    def notes(self) -> list[str]:
        return self._records.texts("notes", self._numbers).distinct

    @property
    def outputs(self) -> list[str]:
        return self._records.texts("output", self._numbers).distinct

    @cached_property
    def feature_names(self) -> list[str]:
        return self._texts("names")

    @cached_property
    def data(self) -> list[Any]:
        """A table's cells, with categories by label; None for a missing cell, a group or a word."""
        numbers = _or_none(self._records.floats("data", self._numbers[:1]))
        return [
            label if label is not None else int(number) if _is_whole(number) else number
            for label, number in zip(self._texts("labels"), numbers, strict=True)
        ]

    @property
    def values(self) -> Floats:
        return self._by_feature("values")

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
        return _without_single_output(self._records.floats("base", self._numbers))

    @property
    def predictions(self) -> Floats:
        return _without_single_output(self._records.floats("prediction", self._numbers))

    @property
    def pairs(self) -> list[Pair]:
        """The interactions of a single output, strongest first."""
        self._check_single()
        records, numbers, names = self._records, self._numbers, self.feature_names
        members = zip(
            records.integers("pair_from", numbers).tolist(),
            records.integers("pair_to", numbers).tolist(),
            records.floats("pair_values", numbers).tolist(),
            _or_none(records.floats("pair_low", numbers)),
            _or_none(records.floats("pair_high", numbers)),
            strict=True,
        )
        pairs = [Pair(a, b, (names[a], names[b]), *numbers) for a, b, *numbers in members]
        return sorted(pairs, key=lambda pair: -abs(pair.value))

    def for_output(self, label: object) -> Row:
        """The part that explains one output."""
        if str(label) not in self.outputs:
            raise KeyError(f"{label!r} is not among this row's outputs, {self.outputs}")
        return Row(self._records, self._numbers[[self.outputs.index(str(label))]])

    def top(self, count: int = 4, by: By = "magnitude") -> list[Reason]:
        """Reason codes: the strongest features, or those that raise or lower the output most.

        A feature whose value is 0, such as a column that the model never reads, is none.
        """
        self._check_single()
        names, cells = self.feature_names, self.data
        most = count if 0 < count < len(names) else len(names) or 1
        ranked = Reasons.of(most, by).top(self._records, self._numbers)[:count]
        values = self.values.tolist()
        lows, highs = (_or_none(self._by_feature(end)) for end in ("low", "high"))
        return [Reason(names[i], cells[i], values[i], lows[i], highs[i], s) for i, s in ranked]

    def __repr__(self) -> str:
        return self._records.pretty(self._numbers)

    def _repr_html_(self) -> str:
        return self._records.frame(self._numbers, min(320 + 26 * len(self.feature_names), 720))

    @property
    def _rounding(self) -> float:
        """Values come from differences of scores, so what is smaller than this is no effect."""
        return float(1e-14 * np.nansum(np.abs([self.base_values, *self.values])))

    def _check_single(self) -> None:
        if len(self._numbers) > 1:
            raise ValueError(f"the row explains {self.outputs}; choose one with for_output()")
        if self.error:
            raise ValueError(f"row {self.index} has no values: {self.error}")

    def _texts(self, member: str) -> list[Any]:
        return self._records.texts(member, self._numbers[:1]).tolist()

    def _text(self, member: str) -> str | None:
        return next(iter(self._records.texts(member, self._numbers[:1]).distinct), None)

    def _text_at(self, extent: dict[str, int]) -> str:
        text = self.text_pair if extent.get("side") else self.text
        return (text or "")[extent["start"] : extent["end"]]

    def _object(self, member: str) -> dict[str, Any]:
        return self._texts(member)[0] or {}

    def _feature_details(self) -> list[dict[str, Any]]:
        return [details or {} for details in self._texts("feature_details")]

    def _by_feature(self, member: str) -> Floats:
        joined = self._records.floats(member, self._numbers)
        return _without_single_output(joined.reshape(len(self._numbers), -1).T)

    def _if_present(self, member: str) -> Floats | None:
        array = self._by_feature(member)
        return None if np.isnan(array).all() else array


def _without_single_output(array: Floats) -> Floats:
    return array[..., 0][()] if array.shape[-1] == 1 else array


def _or_none(numbers: Floats) -> list[Any]:
    return [None if number != number else number for number in numbers.tolist()]


def _is_whole(number: float | None) -> bool:
    return number is not None and number.is_integer() and abs(number) <= 2**53
