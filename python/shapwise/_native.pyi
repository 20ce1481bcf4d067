"""The C library. Long calls release the GIL, and raise ValueError, OSError or MemoryError."""

from collections.abc import Callable
from typing import NewType, TypeAlias

import numpy as np
from numpy.typing import NDArray

Options = NewType("Options", object)
Model = NewType("Model", object)
Rows = NewType("Rows", object)
Explainer = NewType("Explainer", object)
Results = NewType("Results", object)

Progress: TypeAlias = Callable[[str, float], object] | None
Scorer: TypeAlias = Callable[[bytearray], NDArray[np.float64]]

VERSION: str
EXPLAIN: int
INTERACTIONS: int
DIAGNOSE: int

def options(names_and_values: tuple[str, ...], /) -> Options: ...
def option_uses() -> dict[str, int]: ...

# Models
def load(name: str, options: Options, progress: Progress, /) -> Model: ...
def parse(name: str, data: bytes, options: Options, /) -> Model: ...
def load_trained(path: str, original: Model | None, /) -> Model: ...
def ensemble(members: tuple[Model, ...], /) -> Model: ...
def table_function(
    name: str,
    columns: tuple[str, ...] | None,
    labels: tuple[tuple[str, ...], ...],
    outputs: tuple[str, ...],
    n_members: int,
    probabilities: bool,
    predict: Scorer,
    /,
) -> Model: ...
def text_function(
    scorer: object,  # a _models.tokens.TokenScorer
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
    /,
) -> Model: ...
def save(model: Model, path: str, /) -> None: ...
def describe(model: Model | None, /) -> str: ...
def find_columns(model: Model, names: tuple[str, ...], /) -> bytearray: ...  # of size_t
def encode_label(model: Model, column: int, label: str, /) -> float: ...

# Rows
def text_rows(texts: list[tuple[bytes, bytes | None, tuple[str, ...] | None]], /) -> Rows: ...
def cell_rows(cells: NDArray[np.float64], /) -> Rows: ...
def read_rows(model: Model, path: str, options: Options, /) -> Rows: ...
def set_label(rows: Rows, row: int, column: int, label: str, /) -> None: ...
def set_keep(rows: Rows, row: int, json: str, /) -> None: ...
def set_error(rows: Rows, row: int, message: str, /) -> None: ...
def renumber(rows: Rows, first: int, /) -> None: ...
def count_rows(rows: Rows, /) -> int: ...

# Long calls
def explainer(
    model: Model, stand_ins: Rows | None, options: Options, progress: Progress, /
) -> Explainer: ...
def run(explainer: Explainer, task: int, rows: Rows, progress: Progress, /) -> Results: ...
def predict(model: Model, rows: Rows, options: Options, progress: Progress, /) -> Results: ...
def train(model: Model, rows: Rows, options: Options, path: str, progress: Progress, /) -> None: ...
def evaluate(
    model: Model,
    sets: tuple[Results, ...],
    names: tuple[str, ...],
    corpus: Rows | None,
    options: Options,
    progress: Progress,
    /,
) -> Results: ...
def shapley(
    game: Scorer, n_players: int, n_outputs: int, task: int, options: Options, progress: Progress, /
) -> Results: ...

# Results. `gather` joins a field of all records as float64; `census` counts records, errors and
# texts; a header is (index, n_features, output, error, text, keep); `runs` is [[first, count]].
def gather(results: Results, field: int, /) -> bytearray | None: ...
def census(results: Results, /) -> tuple[int, int, int]: ...
def headers(
    results: Results, /
) -> list[tuple[int, int, str | None, str | None, str | None, str | None]]: ...
def parse_results(data: bytes, /) -> Results: ...
def write(
    results: Results, runs: NDArray[np.int64], options: Options, sink: Callable[[bytes], object], /
) -> None: ...
