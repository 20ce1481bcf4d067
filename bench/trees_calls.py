"""One row, and pair interactions, against every peer. All explainers are built beforehand."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shap
import xgboost
from shapiq.tree.quadrature import QuadratureTreeSHAP
from woodelf import WoodelfExplainer

import shapwise
from bench.harness import Bench, Timing
from bench.trees_data import census, check_agreement, trained

PAIR_ROWS = 10_000


@dataclass
class Entrant:
    """`work` explains the first `rows` rows. `read` makes an array of its result, untimed."""

    name: str
    rows: int
    work: Callable[[int], Any]
    read: Callable[[Any], Any] = np.asarray
    result: Any = None

    def __call__(self) -> None:
        self.result = self.work(self.rows)


def race(bench: Bench, own: Entrant, peers: list[Entrant], rows: int) -> list[Timing]:
    """Everyone's time for `rows` rows, ours first."""
    timings = bench.race(own, *peers)
    for peer in peers:
        check_agreement(peer.name, own.read(own.result)[: peer.rows], peer.read(peer.result))
    return [t.scaled(rows / e.rows) for e, t in zip([own, *peers], timings, strict=True)]


def report(bench: Bench, work: str, peers: list[Entrant], timings: list[Timing], aim: int) -> None:
    ranked = sorted(zip(peers, timings[1:], strict=True), key=lambda entry: entry[1].median)
    bench.speedup(work, timings[0], f"the fastest, {ranked[0][0].name}", ranked[0][1], aim)
    for peer, timing in ranked[1:]:
        bench.note(f"The same by {peer.name}", str(timing))


def booster_of(model: Any, threads: int) -> Any:
    booster = copy.deepcopy(model.get_booster())
    booster.set_param({"nthread": threads})
    return booster


def shap_own_code(model: Any) -> Any:
    """Left alone, shap hands such a model to XGBoost, which is timed by itself."""
    explainer = shap.TreeExplainer(model)
    explainer.model.model_type = "internal"
    return explainer


def woodelf_of(model: Any, x: pd.DataFrame) -> Any:
    explainer = WoodelfExplainer(model)
    explainer.shap_values(x[:1], tree_limit=1, verbose=False)  # it reads the model on first use
    return explainer


def race_one_row(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    """Each call gets another row, as an array where the peer takes one."""
    cells, n_columns = np.ascontiguousarray(x), x.shape[1]
    explainer = shapwise.Explainer(model, threads=bench.threads, target=1)
    by_shap, by_shapiq = shap_own_code(model), QuadratureTreeSHAP(model)
    by_woodelf = woodelf_of(model, x)

    def calls(
        name: str, count: int, explain: Callable[[int], Any], read: Any = np.ravel
    ) -> Entrant:
        explain(0)
        return Entrant(
            name,
            count,
            lambda rows: [explain(row) for row in range(rows)],
            lambda results: np.array([read(result)[:n_columns] for result in results]),
        )

    def by_xgboost(threads: int) -> Entrant:
        booster = booster_of(model, threads)

        def explain(row: int) -> Any:
            matrix = xgboost.DMatrix(cells[row : row + 1], nthread=threads)
            return booster.predict(matrix, pred_contribs=True, validate_features=False)

        return calls(f"XGBoost with nthread={threads}", 200, explain)

    peers = [
        *map(by_xgboost, sorted({1, bench.threads})),
        calls("shap", 100, lambda row: by_shap.shap_values(cells[row], check_additivity=False)),
        calls(
            "shapiq",
            200,
            lambda row: by_shapiq.explain(cells[row]),
            lambda values: [values[(j,)] for j in range(n_columns)],
        ),
        calls("Woodelf", 1, lambda row: by_woodelf.shap_values(x[row : row + 1], verbose=False)),
    ]
    own = calls("shapwise", 2000, lambda row: explainer(cells[row]).values)
    shapwise.save_model(model, path := bench.cache / "one-row.safetensors")
    from_file = shapwise.Explainer(path, threads=bench.threads, target=1)
    saved = calls("shapwise", 2000, lambda row: from_file(cells[row]).values)
    *timings, by_file = race(bench, own, [*peers, saved], 1)
    report(bench, "One row from Python, the live XGBoost model", peers, timings, 3)
    fastest = min(timings[1:], key=lambda timing: timing.median)
    bench.speedup("The same from its file, with no check", by_file, "the fastest", fastest, 3)

    frames = [x[row : row + 1] for row in range(1000)]
    (by_frame,) = bench.race(lambda: [explainer(frame).values for frame in frames])
    bench.note("The same by shapwise, from a data frame", str(by_frame.scaled(1 / len(frames))))


def race_pairs(bench: Bench, model: Any, x: pd.DataFrame) -> None:
    """Only XGBoost has threads, so all get one. Woodelf gains from many rows, so it gets all."""
    cells, (first, second) = np.ascontiguousarray(x), np.triu_indices(x.shape[1], 1)
    explainer = shapwise.Explainer(model, threads=1, target=1)
    booster, by_shap, by_woodelf = booster_of(model, 1), shap_own_code(model), woodelf_of(model, x)
    by_shapiq = QuadratureTreeSHAP(model, max_order=2, index="SII")

    def by_xgboost(rows: int) -> Any:
        matrix = xgboost.DMatrix(cells[:rows], nthread=1)
        return booster.predict(matrix, pred_interactions=True, validate_features=False)

    def from_halves(matrices: Any) -> Any:
        return 2 * matrices[:, first, second]

    def from_shapiq(rows: list[Any]) -> Any:
        return np.array([[row[pair] for pair in zip(first, second, strict=True)] for row in rows])

    def woodelf_pairs(rows: int) -> Any:
        options = {"include_interaction_with_itself": False, "verbose": False}
        return by_woodelf.shap_interaction_values(x[:rows], **options)

    own = Entrant(
        "shapwise",
        PAIR_ROWS,
        lambda rows: explainer.interactions(cells[:rows]).interaction_values,
        lambda matrices: matrices[:, first, second],
    )
    peers = [
        Entrant("XGBoost", 300, by_xgboost, from_halves),
        Entrant("shap", 10, lambda n: by_shap.shap_interaction_values(cells[:n]), from_halves),
        Entrant("shapiq", 300, lambda n: list(map(by_shapiq.explain, cells[:n])), from_shapiq),
        Entrant("Woodelf", PAIR_ROWS, woodelf_pairs, from_halves),
    ]
    work = f"Pair interactions of {PAIR_ROWS:,} rows, the XGBoost model, one thread"
    report(bench, work, peers, race(bench, own, peers, PAIR_ROWS), 5)


def run(bench: Bench) -> None:
    x, _ = census(bench)
    model = trained(bench, "xgboost")
    race_one_row(bench, model, x)
    race_pairs(bench, model, x)
