"""The package's functions that need no Explainer."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._explainer import Explainer, explanation_of, settled
from ._explanation import Explanation, load
from ._model import Mismatch, Model, facts_of
from ._open import open_model
from ._options import Options, Use, is_path, native_options, refuse_loading, refuse_others
from ._progress import Choice, reporting
from ._records import Floats, Records, Report
from ._routes import checked_rows, stand_ins_of
from ._scores import as_scores, function_of
from ._trees.live import TreePipeline, open_exact
from ._trees.wrappers import NotExact

# What an explainer shares with the run that trained it: how it reads rows, and loads the model.
_READING_OPTIONS = ("keep", "missing", "decimal", "encoding")
_SERVING_OPTIONS = (
    *_READING_OPTIONS,
    "threads",
    "outputs",
    "probabilities",
    "iterations",
    "offset",
)


def info() -> dict[str, Any]:
    """The library's version, kernels and threads."""
    return facts_of(None)


def save_model(
    model: Any, path: str | os.PathLike[str], rows: Any = None, *, offset: Any = None
) -> None:
    """Saves trees or a linear model, and any column-wise steps, as a file that the command reads.

    The copy must predict any `rows` as the model does. They also show the columns' types and
    labels, where the model leaves those open. The file keeps the columns named in `offset`.
    """
    rows = settled(rows)
    try:
        opened = (
            open_model(model, rows, {"offset": offset}, None)
            if is_path(model)
            else open_exact(model, rows, {"offset": offset}, True)
        )
    except NotExact as refusal:
        why = str(refusal) or "it is not a tree model or a linear model, alone or in a pipeline"
        raise TypeError(f"{type(model).__name__} cannot be saved: {why}") from None
    if rows is not None:
        checked_rows(opened, rows, {})
    handle = opened.stored(rows) if isinstance(opened, TreePipeline) else opened.handle
    _native.save(handle, os.fspath(path))


def shapley(
    game: Callable[[NDArray[np.bool_]], Any],
    n_players: int,
    *,
    interactions: bool = False,
    progress: Choice = None,
    **options: Any,
) -> Explanation:
    """Explains a bare game, which maps masks [m, n_players] to scores [m] or [m, outputs]."""
    refuse_others(options, Use.LOAD | Use.EXPLAIN | Use.INTERACTIONS, "shapley")
    if "outputs" in options:
        raise ValueError("a bare game's outputs are numbered; leave out outputs=")
    if n_players < 1:
        raise ValueError("a game needs at least one player")

    def play(raw: bytearray) -> Floats:
        masks = np.frombuffer(raw, np.bool_).reshape(-1, n_players)
        return as_scores(game(masks), len(masks))

    scorer = play, n_players, play(bytearray([1] * n_players)).size
    task = _native.INTERACTIONS if interactions else _native.EXPLAIN
    with reporting(progress) as report:
        handle = _native.shapley(scorer, task, native_options(options), report)
    return explanation_of(Records([handle]), 1)


def _named_sets(results: Any) -> Mapping[Any, Any]:
    if isinstance(results, Mapping):
        return results
    sets = results if isinstance(results, list | tuple) else [results]
    return {s if is_path(s) else f"results {i + 1}": s for i, s in enumerate(sets)}


def _agreeing(model: Model, sets: Iterable[Explanation], corpus: Any, options: Options) -> Model:
    """A route on which a live text model gives its own scores for all of the explained texts."""
    pairs = dict.fromkeys((row.text, row.text_pair) for one in sets for row in one)
    texts = [{"text": text, "text_pair": pair} for text, pair in pairs if text is not None]
    while model.takes_texts:
        try:
            checked_rows(model, texts, {})
            break
        except Mismatch as mismatch:
            if (other := model.fallback(mismatch.reason, corpus, options)) is None:
                raise
            model = other
    return model


def evaluate(
    model: Any, results: Any, *, corpus: Any = None, progress: Choice = None, **options: Any
) -> Report:
    """Measures how faithful explanations of texts are, as `shapwise evaluate` does.

    `model` may be an Explainer. `results` is an Explanation or a file, a list of these, or a dict
    of them by name.
    """
    refuse_others(options, Use.LOAD | Use.READ | Use.EVALUATE, "evaluate")
    sets = {str(k): load(s) if is_path(s) else s for k, s in _named_sets(results).items()}
    with reporting(progress) as report:
        if isinstance(model, Explainer):
            refuse_loading(options)
            opened = model._model
        else:
            opened = open_model(model, None, options, report)
        opened = _agreeing(opened, sets.values(), corpus, options)
        _, donors, settings = stand_ins_of(opened, corpus, options)
        handles = tuple(s._records.select(s._numbers) for s in sets.values())
        scores = _native.evaluate(opened.handle, handles, tuple(sets), donors, settings, report)
    return Report(Records([scores]))


def train(
    model: Any,
    rows: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    progress: Choice = None,
    **options: Any,
) -> Explainer:
    """Learns an Interval FastSHAP explainer of a table model, and saves it at `output` if given.

    The returned explainer's `info` holds the training report.
    """
    refuse_others(options, Use.LOAD | Use.READ | Use.TRAIN, "train")
    rows = settled(rows)

    # A pipe cannot be read back.
    target = Path(output or ".")
    piped = target.exists() and not (target.is_file() or target.is_dir())
    with tempfile.TemporaryDirectory() as folder, reporting(progress) as report:
        path = Path(folder, "explainer.safetensors") if output is None or piped else output
        opened = open_model(model, rows, options, report)
        if opened.facts.get("hashed") and not is_path(model):  # the rows have the labels it lacks
            opened = open_model(function_of(model), rows, options, report)
        table = checked_rows(opened, rows, options)
        _native.train(opened.handle, table, native_options(options), os.fspath(path), report)
        kept = {name: options[name] for name in _SERVING_OPTIONS if name in options}
        sample = rows if opened.needs_sample else None
        trained = Explainer(opened.source, sample, explainer=path, progress=progress, **kept)
        trained._open(rows, path)  # if only a frame shows the model's columns
    if piped:
        trained.save(target)
    return trained
