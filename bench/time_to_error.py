"""The time to reach the error of our default, against Captum and shapiq on the same game."""

import itertools
import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapiq.approximator as shapiq
import torch
from captum.attr import ShapleyValueSampling

import shapwise
from bench.harness import Bench, stopwatch
from bench.word_game import WordGame, torch_seconds_a_call

REFERENCES = Path(__file__).with_name("text_reference.json")
TARGETS = {13: 20, 30: 30, 81: 50}  # over shapiq, by words
CALLS_A_WORD = (16, 64, 128, 256)
MOST_CALLS = 5200  # in one run of a peer
OUR_SEEDS = 3
PEER_SEEDS = 8  # where every worth is known; elsewhere one

Reference = dict[str, Any]
Estimator = Callable[[WordGame, int, int], np.ndarray]  # from a game, a budget and a seed


def captum_sampling(game: WordGame, budget: int, seed: int) -> np.ndarray:
    torch.manual_seed(seed)
    sampler = ShapleyValueSampling(lambda masks: torch.tensor(game(masks.numpy())))
    n = game.n_words
    values = sampler.attribute(torch.ones(1, n), n_samples=budget // n, perturbations_per_eval=n)
    return np.array(values[0].tolist())


def from_shapiq(kind: Callable[..., Any], **options: Any) -> Estimator:
    def estimate(game: WordGame, budget: int, seed: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            values = kind(game.n_words, random_state=seed, **options).approximate(budget, game)
        return np.array([values[(word,)] for word in range(game.n_words)])

    return estimate


SHAPIQ = {
    "KernelSHAP": from_shapiq(shapiq.KernelSHAP, pairing_trick=True),
    "LeverageSHAP": from_shapiq(shapiq.LeverageSHAP),
    "OddSHAP": from_shapiq(shapiq.OddSHAP),
    "ProxySHAP": from_shapiq(shapiq.ProxySHAP, max_order=1, index="SV"),
    "RegressionMSR": from_shapiq(shapiq.RegressionMSR, index="SV"),
}


def relative_error(runs: Sequence[tuple[Reference, np.ndarray]]) -> float:
    """The root of the mean square, less the part that the references' own noise explains."""
    squares = []
    for reference, estimate in runs:
        values, noise = np.array(reference["values"]), np.square(reference["se"]).sum()
        squares.append((np.square(estimate - values).sum() - noise) / (values @ values - noise))
    return float(np.sqrt(np.mean(squares)))


@dataclass(frozen=True)
class Ladder:
    """An estimator's errors at rising budgets."""

    name: str
    errors: dict[int, float]  # by calls a word

    def reaches(self, error: float) -> bool:
        return min(self.errors.values()) <= error

    def calls_a_word(self, error: float) -> float:
        """Interpolated. Beyond the ends, the error is taken to fall as the root of the calls."""
        errors, calls = np.log(sorted((e, c) for c, e in self.errors.items())).T
        beyond = np.clip(np.log(error), errors[0], errors[-1]) - np.log(error)
        return float(np.exp(np.interp(np.log(error), errors, calls) + 2 * beyond))

    def __str__(self) -> str:
        return f"{self.name} " + ", ".join(f"{e:.3f} at {c}" for c, e in self.errors.items())


def climb(
    estimators: dict[str, Estimator], games: list[tuple[Reference, WordGame]], error: float
) -> list[Ladder]:
    """Raises the budget until one reaches the error. Where calls are dear, two go on."""
    ladders = climbing = [Ladder(name, {}) for name in estimators]
    n_words, enumerated = games[0][1].n_words, games[0][1].enumerated
    for calls in (calls for calls in CALLS_A_WORD if calls * n_words <= MOST_CALLS):
        for ladder in climbing:
            runs = itertools.product(games, range(PEER_SEEDS if enumerated else 1))
            estimate = estimators[ladder.name]
            ladder.errors[calls] = relative_error(
                [(known, estimate(game, calls * n_words, seed)) for (known, game), seed in runs]
            )
        ranked = sorted(climbing, key=lambda ladder: min(ladder.errors.values()))
        if ranked[0].reaches(error):
            break
        climbing = ranked if enumerated else ranked[:2]
    return sorted(ladders, key=lambda own: (-len(own.errors), own.calls_a_word(error)))


def compare(bench: Bench, model: str, references: list[Reference]) -> None:
    games = [(reference, WordGame(bench, reference)) for reference in references]
    for reference, game in games:
        ends = game(np.array([[False], [True]]).repeat(game.n_words, axis=1))
        np.testing.assert_allclose(ends, [reference["base"], reference["prediction"]], atol=0.03)

    runs: list[tuple[Reference, np.ndarray]] = []
    explainers = [
        shapwise.Explainer(model, seed=seed, threads=bench.threads) for seed in range(OUR_SEEDS)
    ]

    def explain(explainer: shapwise.Explainer, reference: Reference) -> None:
        runs.append((reference, explainer(reference["text"])[0].values))

    # One text is timed, with a new seed in each repeat.
    (timed, game), turns = games[0], itertools.cycle(explainers)
    explainers[0]("a warm start")
    ours, a_call = bench.race_reported(
        stopwatch(lambda: explain(next(turns), timed)), torch_seconds_a_call(bench, game)
    )
    for explainer, reference in itertools.product(explainers, references[1:]):
        explain(explainer, reference)

    error, n_words = relative_error(runs), game.n_words
    work = f"{n_words} words to an error of {error:.3f}"
    peers = (("Captum", {"sampling": captum_sampling}, 50), ("shapiq", SHAPIQ, TARGETS[n_words]))
    for peer, estimators, target in peers:
        ladders = climb(estimators, games, error)
        calls = ladders[0].calls_a_word(error)
        name = f"{peer}'s {ladders[0].name} at {calls:.0f} calls a word"
        name += "" if ladders[0].reaches(error) else " (extrapolated)"
        bench.speedup(work, ours, name, a_call.scaled(calls * n_words), target)
        bench.note(f"{peer}'s errors, by calls a word", "; ".join(map(str, ladders)))


def run(bench: Bench) -> None:
    known = json.loads(REFERENCES.read_text())
    for n_words in TARGETS:
        references = [text for text in known["texts"] if len(text["words"]) == n_words]
        compare(bench, known["model"], references)
