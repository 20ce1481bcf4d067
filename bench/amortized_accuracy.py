"""How close trained explainers come to enumeration on their surrogates, with the defaults."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

import shapwise
from bench.amortized_data import Study, load_study
from bench.harness import Bench

SEED = 1  # of the split, the forest and the explainer; the defaults were chosen with seed 0
CENSUS_ROWS = 2000
RIVAL_ROWS = 20

# The L2 errors of midpoints and of half-widths in the authors' runs. We aim for half.
AUTHORS = {"MONK-1": (0.0095, 0.0062), "WBC": (0.0247, 0.0132), "Heart": (0.0317, 0.0160)}


def mean_norm(errors: NDArray[np.float64]) -> float:
    return float(np.linalg.norm(errors, axis=1).mean())


def errors_of(found: shapwise.Explanation, exact: shapwise.Explanation) -> tuple[float, float]:
    widths = (found.high - found.low) - (exact.high - exact.low)
    return mean_norm(found.values - exact.values), mean_norm(widths / 2)


class Pupil:
    """An explainer of a study's forest, and its results on the test rows."""

    def __init__(self, bench: Bench, name: str, study: Study, preset: str = "default") -> None:
        self.path = bench.cache / f"accuracy-{name}-{preset}.safetensors"
        self.rows = study.test[:CENSUS_ROWS]
        self.threads = bench.threads
        shapwise.train(
            study.forest, study.train, self.path, preset=preset, seed=SEED, threads=bench.threads
        )
        self.found = self.explain()
        self.exact = self.explain(estimator="exact", budget=2 ** self.rows.shape[1])
        self.r2 = r2_score(study.forest.predict_proba(self.rows)[:, 1], self.found.predictions)

    def explain(self, count: int | None = None, **options: object) -> shapwise.Explanation:
        explainer = shapwise.Explainer(explainer=self.path, threads=self.threads, **options)
        return explainer(self.rows[:count])


def report_accuracy(bench: Bench, name: str, pupil: Pupil) -> None:
    works = [f"{name}: L2 error of {what}" for what in ("midpoints", "half-widths")]
    errors = errors_of(pupil.found, pupil.exact)
    fit = f"{name}: the surrogate's R^2, on {len(pupil.rows)} rows"
    if name in AUTHORS:
        for work, error, theirs in zip(works, errors, AUTHORS[name], strict=True):
            bench.at_most(work, error, theirs / 2)
        bench.at_least(fit, pupil.r2, 0.9)
    else:
        for work, figure in zip([*works, fit], [*errors, pupil.r2], strict=True):
            bench.note(work, f"{figure:.4g}")
    bench.note(f"{name}: L2 norm of the exact midpoints", f"{mean_norm(pupil.exact.values):.3f}")


def report_rivals(bench: Bench, name: str, study: Study, pupil: Pupil) -> None:
    """The paper's other routes. Its Monte Carlo on the forest plays another game."""
    monte_carlo = {"estimator": "permutation", "budget": 1000 * pupil.rows.shape[1]}
    donors = shapwise.Explainer(
        study.forest, study.train, interval="bounds", threads=bench.threads, **monte_carlo
    )
    exact = pupil.exact[:RIVAL_ROWS]
    routes = {
        "enumeration": exact,
        "the explainer": pupil.found[:RIVAL_ROWS],
        "unbiased KernelSHAP": pupil.explain(RIVAL_ROWS, estimator="unbiased-kernel"),
        "KernelSHAP at 128 calls": pupil.explain(RIVAL_ROWS, estimator="kernel", budget=128),
        "Monte Carlo": pupil.explain(RIVAL_ROWS, **monte_carlo),
        "Monte Carlo on the forest": donors(pupil.rows[:RIVAL_ROWS]),
    }
    for route, found in routes.items():
        figures = *errors_of(found, exact), np.mean(found.high - found.low) / 2
        text = "L2 errors {:.4f} and {:.4f}; mean half-width {:.4f}".format(*figures)
        bench.note(f"{name}, {RIVAL_ROWS} rows: {route}", text)


def report_coverage(bench: Bench, pupil: Pupil) -> None:
    learned, truth = pupil.explain(interval="learned"), pupil.exact.values
    coverage = 100 * ((learned.low <= truth) & (truth <= learned.high)).mean(axis=0)
    half_widths = (learned.high - learned.low)[0] / 2
    bench.at_least("Census: least coverage of a feature's 95% bar", coverage.min(), 93, "%")
    bench.at_most("Census: greatest coverage", coverage.max(), 97, "%")
    for column, share, half in zip(pupil.rows.columns, coverage, half_widths, strict=True):
        bench.note(f"Census: the bar of {column}", f"+-{half:.4f}, covering {share:.1f}%")


def run(bench: Bench) -> None:
    for name in [*AUTHORS, "Census"]:
        study = load_study(bench, name, SEED)
        pupil = Pupil(bench, name, study)
        report_accuracy(bench, name, pupil)
        report_rivals(bench, name, study, pupil)
        if name == "MONK-1":  # the others take the paper's preset too long
            report_accuracy(bench, "MONK-1, paper preset", Pupil(bench, name, study, "paper"))
        if name == "Census":
            report_coverage(bench, pupil)
