"""Remakes text_reference.json: Shapley values of DistilBERT SST-2 under `pad`, in f32.

    python -m bench.make_text_reference CACHE_FOLDER

It needs build/bin/peers_encoder and about five minutes of one core, and resumes from the folder.
No estimator of shapwise takes part.
"""

import csv
import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import comb, expit, softmax

from bench.harness import Bench, checkpoint
from bench.native_encoder import run_encoder
from bench.texts import MODEL, load_tokenizer

ONE_CORE = Bench(Path("build"), Path(), threads=1, repeats=1)
WORD = re.compile(r"\w+(?:['-]\w+)*|[^\w\s]")
GAMES = Path("tests/fixtures/games")
ENUMERATED = ["sst2-10", "sst2-12", "sst2-16"]
FOLDS, MOST_FITTED = 3, 2500

# The text, the seeds of its chunks, and those of the chunks that are partly scored in f32 too.
SAMPLED: dict[str, tuple[str, Iterable[int], Iterable[int]]] = {
    "s22": (
        "The plot is fun but confusing, and the cast never quite makes you care how it will all"
        " end now.",
        range(12),
        [0, 1],
    ),
    "s30a": (
        "Although the script is thin and the middle section wanders, the young cast plays it"
        " with such warmth that I was sorry to see the lights come up.",
        range(22),
        [0, 1],
    ),
    "s30b": (
        "The director clearly loves these people, and the music is lovely, but after two long"
        " hours nothing has happened that a short poem could not say better.",
        range(15),
        [0, 1],
    ),
    "s80a": (
        "I went in with low hopes, because the trailer made it look like every other heist film"
        " of the last ten years. The first half hour is indeed slow, and the jokes do not always"
        " land. But once the crew reaches the coast, the story finds its feet, the two leads"
        " turn out to be wonderful together, and the final robbery is as tense and clever as"
        " anything I have seen this year.",
        [0, 1, 2, 3, 4, 13],
        [0, 1],
    ),
}

Masks = np.ndarray
Model = Callable[[Masks], np.ndarray]


def score(text: str, masks: Masks, precision: str) -> np.ndarray:
    tokens = load_tokenizer().encode(text)
    ends = [word.end() for word in WORD.finditer(text)]
    owners = np.searchsorted(ends, [end for _, end in tokens.offsets[1:-1]])
    present = np.pad(masks[:, owners], [(0, 0), (1, 1)], constant_values=True)
    ids = np.tile(tokens.ids, (len(masks), 1))
    return np.asarray(run_encoder(ONE_CORE, checkpoint(MODEL), precision, ids, present)["logits"])


def pair_chances(n: int) -> np.ndarray:
    """Of each size from 1 to n / 2, for a pair's smaller coalition."""
    sizes = np.arange(1, n // 2 + 1)
    weights = np.where(2 * sizes == n, 0.5, 1) / np.sqrt(sizes * (n - sizes))
    return np.asarray(weights / weights.sum())


def draw_chunk(n: int, seed: int) -> Masks:
    """4n coalitions, their complements, and further small ones."""
    random, sizes = np.random.default_rng([n, seed]), np.arange(1, n)

    def draw(weights: np.ndarray, count: int) -> Masks:
        places = (np.arange(count) + random.random()) / count
        drawn = np.searchsorted(np.cumsum(weights) / weights.sum(), places) + 1
        return np.array([random.permutation(n) < size for size in drawn])

    pairs = draw(pair_chances(n), 4 * n)
    small = draw((sizes > 1) * (sizes < 0.7 * n) / (sizes + 3.0) ** 1.3, (12 if n > 50 else 6) * n)
    return np.vstack([pairs, ~pairs, small])


def terms(masks: Masks, worths: np.ndarray) -> np.ndarray:
    """A value is the sum over sizes of these terms' mean, plus its share of all less none."""
    sizes = masks.sum(1, keepdims=True)
    return np.where(masks, 1 / sizes, -1 / (masks.shape[1] - sizes)) * worths[:, None]


def fit(masks: Masks, log_odds: np.ndarray) -> Model:
    """A control variate. A poor one would cost precision, but cause no bias."""
    design = np.column_stack(
        [masks / np.sqrt(masks.sum(1, keepdims=True) + 1), np.ones(len(masks))]
    )
    strength = np.abs(np.linalg.lstsq(design, log_odds, rcond=None)[0][:-1]) ** 1.5
    scales = np.sqrt(np.append(2 * strength / strength.mean() + 1, 3)).astype(np.float32)

    def embed(sets: Masks) -> np.ndarray:
        vectors = np.pad(sets, [(0, 0), (0, 1)], constant_values=True) * scales
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    kept = np.random.default_rng(0).permutation(len(masks))[:MOST_FITTED]
    fitted, mean = embed(masks[kept]), log_odds.mean()
    system = np.exp(1.5 * fitted @ fitted.T) + 0.03 * np.eye(len(kept), dtype=np.float32)
    weights = cho_solve(cho_factor(system), (log_odds[kept] - mean).astype(np.float32))
    return lambda sets: expit(0.75 * (mean + np.exp(1.5 * embed(sets) @ fitted.T) @ weights))


def walk(model: Model, ends: np.ndarray, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The model's own values and their variances, from random orders with their reverses."""
    random, rounds = np.random.default_rng(seed), []
    for _ in range(24_000 // n):
        ranks = random.permutation(n)
        prefixes = ranks < np.arange(1, n)[:, None]
        forth = np.diff(model(prefixes), prepend=ends[0], append=ends[1])
        back = np.diff(model(~prefixes), prepend=ends[1], append=ends[0])
        rounds.append((forth - back)[ranks] / 2)
    return np.mean(rounds, 0), np.var(rounds, 0, ddof=1) / len(rounds)


def add_up(parts: np.ndarray, n_pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum of weighted terms and its variance. A pair is one observation."""
    units = np.vstack([parts[:n_pairs] + parts[n_pairs : 2 * n_pairs], parts[2 * n_pairs :]])
    return units.sum(0), (units**2).sum(0)


def sample(name: str, cache: Path) -> dict[str, Any]:
    text, seeds, twice_scored = SAMPLED[name]
    n = len(WORD.findall(text))

    def logits(part: str, masks: Masks, precision: str) -> np.ndarray:
        path = cache / f"{name}-{part}.npy"
        if not path.exists():
            np.save(path, score(text, masks, precision))
        return np.asarray(np.load(path))

    end_logits = logits("ends", np.arange(n) < [[0], [n]], "f32")
    output = int(end_logits[1].argmax())
    sign = np.array([-1, 1] if output else [1, -1])
    ends = expit(end_logits @ sign)
    masks = {seed: draw_chunk(n, seed) for seed in seeds}
    log_odds = {seed: logits(str(seed), masks[seed], "int8") @ sign for seed in masks}

    estimates = []  # each with its weight, value and variance
    for fold in range(FOLDS):
        held = list(masks)[fold::FOLDS]
        others = [seed for seed in masks if seed not in held]
        model = fit(np.vstack([masks[s] for s in others]), np.hstack([log_odds[s] for s in others]))
        counts = np.bincount(np.vstack([masks[seed] for seed in held]).sum(1))
        share = len(held) / len(masks)
        estimates.append((share, *walk(model, ends, n, fold)))
        for seed in held:
            errors = (expit(log_odds[seed]) - model(masks[seed])) / counts[masks[seed].sum(1)]
            estimates.append((share, *add_up(terms(masks[seed], errors), 4 * n)))

    firsts = np.arange(1, 4 * n, 1 if n < 50 else 4)
    both = np.concatenate([firsts, firsts + 4 * n])
    for seed in twice_scored:
        sets = masks[seed][both]
        sizes = np.minimum(sets.sum(1), n - sets.sum(1))
        expected = len(firsts) * pair_chances(n)[sizes - 1] * np.where(2 * sizes == n, 2, 1)
        shifts = expit(logits(f"f{seed}", sets, "f32") @ sign) - expit(log_odds[seed][both])
        share = 1 / len(list(twice_scored))
        estimates.append((share, *add_up(terms(sets, shifts / expected), len(firsts))))

    made = (
        f"{sum(map(len, masks.values()))} coalitions in int8, stratified by size, with a"
        f" cross-fitted control variate; {len(both) * len(list(twice_scored))} of them in f32 too,"
        " which corrects the rounding without bias. se covers all of that sampling"
    )
    values = sum(share * value for share, value, _ in estimates)
    se = np.sqrt(sum(share**2 * variance for share, _, variance in estimates))
    return entry(text, output, ends, values, se) | {"made": made}


def enumerated_rows() -> list[dict[str, str]]:
    with (GAMES / "texts.tsv").open() as file:
        return [row for row in csv.DictReader(file, delimiter="\t") if "int8" not in row["game"]]


def enumerate_game(row: dict[str, str]) -> dict[str, Any]:
    pair = {"text_pair": row["text_pair"]} if row["text_pair"] else {}
    n = len(WORD.findall(" ".join([row["text"], *pair.values()])))
    logits = np.fromfile(GAMES / f"{row['game']}.f32", "<f4").reshape(2**n, -1).astype(float)
    output = int(logits[-1].argmax())
    worths = softmax(logits, axis=1)[:, output]
    masks = (np.arange(1, 2**n - 1)[:, None] >> np.arange(n)) & 1 == 1
    values = (
        terms(masks, worths[1:-1] / comb(n, masks.sum(1))).sum(0) + (worths[-1] - worths[0]) / n
    )
    made = {"made": "enumerated in f32"}
    return entry(row["text"], output, worths[[0, -1]], values, 0 * values) | pair | made


def entry(text: str, output: int, ends: np.ndarray, values: Any, se: Any) -> dict[str, Any]:
    numbers = {"base": ends[0], "prediction": ends[1], "values": values, "se": se}
    rounded = {key: np.round(np.float64(value), 7).tolist() for key, value in numbers.items()}
    return {"text": text, "words": WORD.findall(text), "output": output, **rounded}


def main() -> None:
    cache = Path(sys.argv[1])
    cache.mkdir(parents=True, exist_ok=True)
    texts = [enumerate_game(row) for row in enumerated_rows() if row["game"] in ENUMERATED]
    texts += [sample(name, cache) for name in SAMPLED]
    head = json.dumps({"model": MODEL, "baseline": "pad", "scale": "probability"})[:-1]
    lines = ",\n".join(map(json.dumps, texts))
    Path(__file__).with_name("text_reference.json").write_text(
        f'{head}, "texts": [\n{lines}\n]}}\n'
    )


if __name__ == "__main__":
    main()
