"""Responses to planted evidence: coverage against enumeration, and quality beside ContextCite.

ContextCite is as published (Cohen-Wang and others, 2024) and as its package's defaults have it:
each source is kept with chance 1/2, and a Lasso with alpha 0.01 is fitted to the response's
log-odds per token, on standardised masks. The first run records the games, in about 40 minutes.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.stats import spearmanr
from sklearn.linear_model import Lasso

import shapwise
from bench.harness import Bench
from bench.prompt_games import MODELS, Recording, load

Array = np.ndarray
Subsets = tuple[Array, Array]  # masks, and their log-probabilities

# Questions 0 to 3 served to choose the estimator's priors.
QUESTIONS = range(4, 34)
WIDE = range(4, 12)  # of flan-t5
WIDE_SOURCES, FRESH_SUBSETS = 28, 32
SEEDS = {20: 5, 32: 5, 64: 5, 256: 1}  # by budget
SCALES = {"log-probability": None, "log-odds": "log-odds"}
MEASURES = ("top-1 drop", "top-3 drop", "rank correlation")


def log_odds(log_probabilities: Array) -> Array:
    return log_probabilities - np.log(-np.expm1(log_probabilities))


def context_cite(score: Callable[[Array], Array], n_sources: int, budget: int, seed: int) -> Array:
    """`score` gives [masks, tokens] of log-probabilities."""
    masks = np.random.default_rng(seed).random((budget, n_sources)) < 0.5
    scores, spread = score(masks), masks.std(axis=0) + 1e-12
    lasso = Lasso(alpha=0.01).fit(masks / spread, log_odds(scores.sum(axis=1)) / scores.shape[1])
    return lasso.coef_ / spread


def explain(game: Recording, **options: Any) -> shapwise.Row:
    def recorded(prompts: list[str], response: str) -> list[list[tuple[str, float]]]:
        return [[(response, total)] for total in game.of_messages(prompts).sum(axis=1)]

    return shapwise.Explainer(recorded, task="generation", progress=False, **options)(game.row)[0]


def quality(game: Recording, values: Array, subsets: Subsets) -> tuple[float, ...]:
    n, ranked = len(values), np.argsort(-values, kind="stable")
    whole, *without = game([~np.isin(np.arange(n), ranked[:k]) for k in (0, 1, 3)]).sum(axis=1)
    masks, worths = subsets
    return *(whole - without), spearmanr(masks @ values, worths).statistic


def exact_values(masks: Array, worths: Array) -> Array:
    n, sizes = masks.shape[1], masks.sum(axis=1, keepdims=True)
    weights = np.where(masks, 1 / np.maximum(sizes, 1), -1 / np.maximum(n - sizes, 1))
    return worths @ (weights / np.vectorize(math.comb)(n, sizes))


def compare(
    bench: Bench,
    work: str,
    games: list[Recording],
    subsets: list[Subsets],
    budget: int,
    n_seeds: int,
) -> tuple[dict[str, list[shapwise.Row]], dict[str, Array]]:
    """Prints the measures; returns our rows by scale, and the mean measures by method."""
    cases = [(g, s, seed) for g, s in zip(games, subsets, strict=True) for seed in range(n_seeds)]
    rows = {
        name: [explain(game, budget=budget, seed=seed, scale=scale) for game, _, seed in cases]
        for name, scale in SCALES.items()
    }
    values = {name: [row.values for row in own] for name, own in rows.items()}
    values["ContextCite"] = [
        context_cite(game, len(game.sources), budget, 1000 * k + seed)
        for k, (game, _, seed) in enumerate(cases)
    ]
    means = {
        name: np.mean([quality(g, v, s) for (g, s, _), v in zip(cases, own, strict=True)], axis=0)
        for name, own in values.items()
    }
    for name, k in itertools.product(SCALES, range(len(MEASURES))):
        what = f"{work}, {budget} calls, {name}: {MEASURES[k]}, against ContextCite's"
        bench.at_least(what, round(means[name][k], 3), round(means["ContextCite"][k], 3))
    return rows, means


def enumerated(bench: Bench, model: str) -> int | None:
    """Returns the least budget that reaches the quality of ContextCite's 64 calls, or None."""
    games = [Recording(bench.cache, model, number, 10) for number in QUESTIONS]
    masks = np.array(list(itertools.product([False, True], repeat=10)))
    subsets = [(masks, game(masks).sum(axis=1)) for game in games]
    work, means = f"{model}, {len(games)} questions of 10 sources", {}
    for budget, n_seeds in SEEDS.items():
        rows, means[budget] = compare(bench, work, games, subsets, budget, n_seeds)
        for name, own in rows.items():
            worths = np.array([log_odds(w) if SCALES[name] else w for _, w in subsets])
            exact = np.repeat(exact_values(masks, worths), n_seeds, axis=0)
            low, value, high = ([getattr(r, end) for r in own] for end in ("low", "values", "high"))
            held = 100 * np.mean((low <= exact) & (exact <= high))
            error = np.mean(np.linalg.norm(value - exact, axis=1) / np.linalg.norm(exact, axis=1))
            what = f"{work}, {budget} calls, {name}: 95% intervals hold (error {error:.1%})"
            bench.at_least(what, held, 92, "%")
            bench.at_most(what, held, 99, "%")
    best = np.mean(
        [quality(g, exact_values(*s), s) for g, s in zip(games, subsets, strict=True)], 0
    )
    bench.note(f"{work}, exact values: {', '.join(MEASURES)}", ", ".join(f"{x:.3f}" for x in best))
    goal = means[64]["ContextCite"] * 0.99
    return next((budget for budget in SEEDS if all(means[budget]["log-odds"] >= goal)), None)


def wide(bench: Bench) -> None:
    """About two calls a source, where nothing can be enumerated."""
    games = [Recording(bench.cache, "flan-t5", number, WIDE_SOURCES) for number in WIDE]
    masks = np.random.default_rng(1 << 20).random((FRESH_SUBSETS, WIDE_SOURCES)) < 0.5
    subsets = [(masks, game(masks).sum(axis=1)) for game in games]
    compare(
        bench, f"flan-t5, {len(games)} questions of {WIDE_SOURCES} sources", games, subsets, 64, 1
    )


def forward(model: str, game: Recording, masks: Array) -> Array:
    """ContextCite's calls: whole prompts, in padded batches, with logits only at the response."""
    network, tokenizer = load(model)
    prompts = [game.message(mask) for mask in masks]
    response = tokenizer(game.response, add_special_tokens=False, return_tensors="pt").input_ids
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        prompts = [prompt + game.response for prompt in prompts]
    prompts.sort(key=len)
    order, scores = np.argsort([len(game.message(mask)) for mask in masks], kind="stable"), []
    for first in range(0, len(prompts), 16):
        batch = tokenizer(
            prompts[first : first + 16], padding=True, padding_side="left", return_tensors="pt"
        )
        targets = response.repeat(len(batch.input_ids), 1)
        with torch.inference_mode():
            if network.config.is_encoder_decoder:
                logits = network(**batch, labels=targets).logits
            else:
                logits = network(**batch, logits_to_keep=targets.shape[1] + 1).logits[:, :-1]
            scores.append(logits.log_softmax(-1).gather(-1, targets[..., None])[..., 0].double())
    return torch.cat(scores).numpy()[np.argsort(order)]


def race(bench: Bench, model: str, budget: int) -> None:
    game = Recording(bench.cache, model, QUESTIONS[0], 10)
    network, tokenizer = load(model)
    explainer = shapwise.Explainer(
        network, tokenizer=tokenizer, budget=budget, scale="log-odds", progress=False
    )
    some = np.tri(10, dtype=bool)[::4]
    bench.at_most(f"{model}: recorded scores, off a plain pass by",
                  np.abs(forward(model, game, some) - game(some)).max(), 1e-4)  # fmt: skip
    ours, theirs = bench.race(
        lambda: explainer(game.row),
        lambda: context_cite(lambda masks: forward(model, game, masks), 10, 64, 0),
    )
    bench.speedup(f"{model}, {budget} calls", ours, "ContextCite's 64", theirs, 2)


def run(bench: Bench) -> None:
    torch.set_num_threads(bench.threads)
    for model in MODELS:
        budget = enumerated(bench, model)
        work = (
            f"{model}: calls that come within 1% of ContextCite's 64 on each measure, in log-odds"
        )
        bench.at_most(work, budget or math.inf, 32)
        race(bench, model, budget or 32)
    wide(bench)
