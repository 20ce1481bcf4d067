"""The C library. Long calls release the GIL, and raise ValueError, OSError or MemoryError."""

from collections.abc import Callable, Iterator
from typing import Any, NewType, TypeAlias

import numpy as np
from numpy.typing import NDArray

Settings = NewType("Settings", object)
Model = NewType("Model", object)
Rows = NewType("Rows", object)
Explainer = NewType("Explainer", object)
Reader = NewType("Reader", object)
Results = NewType("Results", object)

Integers: TypeAlias = NDArray[np.int64]
Progress: TypeAlias = Callable[[str, float], object] | None
# With the bytes of one input, and the number of its scores.
Scorer: TypeAlias = tuple[Callable[[bytearray], NDArray[np.float64]], int, int]
Sink: TypeAlias = Callable[[bytes], object]

VERSION: str
EXPLAIN: int
INTERACTIONS: int
DIAGNOSE: int

def options(names_and_values: tuple[str, ...], /) -> Settings: ...
def respell(message: str, /) -> str: ...  # from --flag to flag=
def option_uses() -> dict[str, int]: ...

# Models
def load(name: str, options: Settings, progress: Progress, /) -> Model: ...
def parse(name: str, data: bytes, options: Settings, /) -> Model: ...
def load_trained(path: str, original: Model | None, /) -> Model: ...
def ensemble(members: tuple[Model, ...], options: Settings, /) -> Model: ...
def with_head(encoder: Model, head: Model, /) -> Model: ...
def table_function(
    name: str,
    columns: tuple[str, ...] | None,
    labels: tuple[str, ...],  # of all columns
    n_labels: bytes,  # a size_t for each column
    outputs: tuple[str, ...],
    n_members: int,
    probabilities: bool,
    separate: bool,
    exclusive: bool,
    unused: bytes,
    replaces: Model | None,
    reason: str | None,
    predict: Scorer,
    /,
) -> Model: ...
def text_function(
    scorer: object,  # a _text.scorer.TokenScorer
    name: str,
    model_id: str | None,
    route: str,
    precision: str | None,
    outputs: tuple[str, ...],
    activation: str,
    max_tokens: int,
    mask_id: int,
    hides_tokens: bool,
    operations_per_token: float,
    separate: bool,
    exclusive: bool,
    cuts_start: bool,
    reason: str | None,
    task: str | None,
    measure: str | None,
    options: Settings,
    /,
) -> Model: ...
def language_function(
    score: Callable[[list[str], str, str, bytes], NDArray[np.float64]],  # as shapwise_prompts
    name: str,
    model_id: str | None,
    route: str,
    precision: str | None,
    template: str,
    chat_template: str | None,
    /,
) -> Model: ...
def set_response(rows: Rows, row: int, query: str, response: str, /) -> None: ...
def tokenize(model: Model, text: str, pair: str | None, room: int, /) -> bytes: ...  # int64 tokens
def save(model: Model, path: str, /) -> None: ...
def describe(model: Model | None, /) -> Results: ...
def find_columns(model: Model, names: tuple[str, ...], /) -> bytearray: ...  # of size_t

# Rows
def text_rows(texts: list[tuple[bytes, bytes | None, tuple[str, ...] | None]], /) -> Rows: ...
def set_span(rows: Rows, row: int, text: str | None, start: int, end: int, /) -> None: ...
def cell_rows(cells: NDArray[np.float64], /) -> Rows: ...
def open_reader(model: Model, path: bytes, options: Settings, /) -> Reader: ...
def next_rows(reader: Reader, most: int, /) -> tuple[Rows, float]: ...  # and the share read, or -1
def read_cells(  # float64, and remarks: (position, whether the cell is bad, message)
    model: Model, column: int, texts: tuple[str, ...], options: Settings, /
) -> tuple[bytes, list[tuple[int, bool, str]]]: ...
def unpack_rows(  # float64 cells, and (row, column, label) for each unseen label
    rows: Rows, /
) -> tuple[bytearray, list[tuple[int, int, str]]]: ...
def set_labels(
    rows: Rows, column: int, labels: tuple[str, ...], positions: Integers, /
) -> None: ...
def set_keep(rows: Rows, row: int, json: str, /) -> None: ...
def set_weights(rows: Rows, weights: Any, /) -> None: ...
def set_error(rows: Rows, row: int, message: str, /) -> None: ...
def renumber(rows: Rows, first: int, /) -> None: ...
def borrow_rows(rows: Rows, first: int, count: int, /) -> Rows: ...
def count_rows(rows: Rows, /) -> int: ...

# Long calls
def explainer(
    model: Model, stand_ins: Rows | None, options: Settings, progress: Progress, /
) -> Explainer: ...
def run(explainer: Explainer, task: int, rows: Rows, progress: Progress, /) -> Results: ...
def predict(model: Model, rows: Rows, options: Settings, progress: Progress, /) -> Results: ...
def train(
    model: Model, rows: Rows, options: Settings, path: str, progress: Progress, /
) -> None: ...
def evaluate(
    model: Model,
    sets: tuple[Results, ...],
    names: tuple[str, ...],
    corpus: Rows | None,
    options: Settings,
    progress: Progress,
    /,
) -> Results: ...
def shapley(game: Scorer, task: int, options: Settings, progress: Progress, /) -> Results: ...

# Results. `pack` gives a block, its counts of records and features, and the members present.
# `chosen` is [[block, record]]. `gather` joins a member of all records as float64: NaN where it is
# absent, and for a text its number in `codes`, which grows.
Block: TypeAlias = tuple[bytearray, int, int, set[str]]
Columns: TypeAlias = dict[str, bytearray]  # by member: a spare word, and then its arrays

def pack(results: Results, columns: Columns, /) -> Block: ...
def unpack(
    blocks: tuple[bytearray, ...], columns: Columns, chosen: Integers, respelt: bool, /
) -> Results: ...
def gather(results: Results, member: str, codes: dict[Any, int], /) -> bytearray: ...
def values(data: bytes, /) -> list[dict[str, Any]]: ...  # of `gather`'s keys, or from `write`
def load_results(path: bytes, options: Settings, columns: Columns, /) -> list[Block]: ...
def write(
    batches: Iterator[Results],
    options: Settings,
    sink: Sink,
    as_values: bool = False,
    /,
) -> None: ...

# Calls `fill` with a sink. The old file stays unless that ends well. A file that the library has
# read is refused, unless it is of the `format` being written.
def write_file(path: bytes, format: str | None, fill: Callable[[Sink], object], /) -> None: ...
def remember_file(path: bytes, /) -> None: ...  # as one that has been read

# Reason codes. The arrays are as `_reasons` lays them out, and these results start at `first`.
def read_wording(options: Settings, /) -> bytes: ...  # for `values`
def choose_reasons(
    results: Results,
    options: Settings,
    texts: dict[str, int],
    codes: NDArray[np.int32],
    numbers: NDArray[np.float64],
    first: int,
    n_records: int,
    /,
) -> None: ...

# Records without the features that they share with a typical one of their output, and back.
def drop_zeros(results: Results, /) -> Results: ...
def thin(results: Results, typical: tuple[Results, ...], /) -> Results: ...
def fill(results: Results, typical: tuple[Results, ...], /) -> Results: ...
