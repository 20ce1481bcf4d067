"""Long texts, without a clock: faithfulness against shap's, coverage, and the two scales.

shap and the references would take hours with DistilBERT, so they get a small model, at the calls
that DistilBERT gets by default. For DistilBERT itself on the first reviews:

    python -m bench.documents_quality REVIEWS
"""

import itertools
import json
import os
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import shapwise
from bench.harness import Bench, checkpoint
from bench.reviews import default_calls, long_reviews, shap_lines, small_model
from bench.texts import MODEL
from reproduce.texts.judge import AGREEMENT, FAITHFULNESS

Line = dict[str, Any]

REMOVALS = ["pad", "delete", "mask"]
REFERENCE_CALLS = 40  # for each player; the default has 8
SCALES = ("probability", "log-odds")
RATED_REVIEWS, RATED_BUDGET = 16, 240


def on_scale(part: Line, scale: str) -> Line:
    """A line's, a feature's or a section's numbers."""
    return part["log_odds"] if scale == "log-odds" else part


def explain(bench: Bench, model: Path, row: object, **options: Any) -> Line:
    return shapwise.Explainer(model, threads=bench.threads, **options)(row)[0].lines[0]


def save_by_word(bench: Bench, lines: list[Line], scale: str) -> Path:
    """In what white space divides, as shap's lines and the ratings are, so that the top share is
    the same number of words for all. A feature's words share its value equally."""
    path = bench.cache / f"reviews-by-word-{scale}.jsonl"
    with path.open("w") as file:
        for line in lines:
            starts, ends = np.array([word.span() for word in re.finditer(r"\S+", line["text"])]).T
            scores = np.zeros(len(starts))
            for feature in line["features"]:
                inside = (starts < feature["end"]) & (ends > feature["start"])
                scores[inside] += on_scale(feature, scale)["value"] / inside.sum()
            words = {"words": line["text"].split(), "scores": scores.tolist()}
            print(json.dumps({key: line[key] for key in ("text", "output")} | words), file=file)
    return path


def gains(
    bench: Bench, model: Path, first: Path, second: Path, **options: Any
) -> dict[str, np.ndarray]:
    """By metric, how much better the second is: [texts, removals]."""
    options |= {"top": 20, "remove": REMOVALS, "ceiling": False, "threads": bench.threads}
    report = shapwise.evaluate(model, {"first": first, "second": second}, per_row=True, **options)
    lines = [line for line in report if line["file"] == "second"]
    signs = FAITHFULNESS | dict.fromkeys(AGREEMENT if "reference" in options else (), 1)
    return {
        name: sign * np.reshape([line[f"{name}_diff"] for line in lines], (-1, len(REMOVALS)))
        for name, sign in signs.items()
    }


def mean_and_error(values: np.ndarray) -> tuple[float, float]:
    return values.mean(), values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan


def compare_faithfulness(bench: Bench, model: Path, lines: list[Line]) -> None:
    """`pad` favours ours, `mask` shap's, and `delete` neither, so their mean is judged."""
    theirs = shap_lines(bench, model, [line["text"] for line in lines])
    ours = save_by_word(bench, lines, "probability")
    for metric, gain in gains(bench, model, theirs, ours).items():
        mean, se = mean_and_error(gain.mean(axis=1))
        each = ", ".join(f"{r} {g:+.3f}" for r, g in zip(REMOVALS, gain.mean(axis=0), strict=True))
        bench.at_least(f"Our gain over shap in {metric} (se {se:.3f}; {each})", mean, -2 * se)
    counts = [sum("unit" not in feature for feature in line["features"]) for line in lines]
    bench.at_least(
        f"The fewest single words of a review (mean {np.mean(counts):.0f})", min(counts), 1
    )


def reference(bench: Bench, model: Path, line: Line, scale: str) -> tuple[np.ndarray, np.ndarray]:
    """The values and errors of the same players, from another and far larger sample, in f32."""
    row = {"text": line["text"], "words": [feature["name"] for feature in line["features"]]}
    path = bench.cache / f"reference-{model.name}-{scale}-{zlib.crc32(str(row).encode())}.json"
    if not path.exists():
        options = {"precision": "f32", "seed": 1000, "target": line["output"], "scale": scale}
        known = explain(bench, model, row, budget=REFERENCE_CALLS * len(row["words"]), **options)
        path.write_text(json.dumps([[f["value"], f["se"]] for f in known["features"]]))
    values, errors = np.array(json.loads(path.read_text())).T
    return values, errors


def measure_coverage(bench: Bench, model: Path, lines: list[Line], scale: str) -> None:
    """The reference's own error is taken out of the distance, and added to the intervals."""
    found: dict[str, list[tuple[float, float, float, float]]] = {}
    for line in lines:
        values, errors = reference(bench, model, line, scale)
        words = [
            (feature, slice(i, i + 1), ["words"])
            for i, feature in enumerate(line["features"])
            if "unit" not in feature
        ]
        sections = [
            (
                s,
                slice(s["first"], s["first"] + s["count"]),
                ["sections"] + ["opened sections"] * (s["count"] > 1),
            )
            for s in line["sections"]
        ]
        for part, players, levels in words + sections:
            own, noise = on_scale(part, scale), np.linalg.norm(errors[players])
            numbers = own["value"], own["high"] - own["value"], values[players].sum(), noise
            for level in levels:
                found.setdefault(level, []).append(numbers)
    for level, rows in found.items():
        value, reach, truth, noise = np.array(rows).T
        covered = 100 * np.mean(np.abs(value - truth) <= np.hypot(reach, 1.96 * noise))
        error = np.sqrt(np.sum((value - truth) ** 2 - noise**2) / np.sum(truth**2 - noise**2))
        work = f"Covered: {len(rows)} {level} of {len(lines)} reviews, {scale} (error {error:.2f})"
        check: Callable[..., None] = bench.at_least if covered < 95 else bench.at_most
        check(work, covered, 92 if covered < 95 else 99, "%")


def share_told_apart(line: Line, scale: str) -> float:
    """Of all pairs of sections, those whose intervals do not meet."""
    pairs = itertools.combinations([on_scale(s, scale) for s in line["sections"]], 2)
    return float(np.mean([a["high"] < b["low"] or b["high"] < a["low"] for a, b in pairs]))


def compare_scales(bench: Bench) -> None:
    """With DistilBERT, whose probabilities saturate, on rated reviews of 100 words."""
    ratings, model = bench.data("text/human/yelp_hat.jsonl"), checkpoint(MODEL)
    rows = [json.loads(row) for row in ratings.read_text().splitlines()]
    texts = [row["text"] for row in rows if len(row["words"]) >= 90][:RATED_REVIEWS]
    explainer = shapwise.Explainer(model, threads=bench.threads, budget=RATED_BUDGET)
    lines = [row.lines[0] for row in explainer(texts)]
    files = [save_by_word(bench, lines, scale) for scale in SCALES]
    for metric, gain in gains(bench, model, *files, reference=ratings).items():
        mean, se = mean_and_error(gain.mean(axis=1))
        bench.note(f"Log-odds' gain over probability in {metric}", f"{mean:+.3f} (se {se:.3f})")
    for scale in SCALES:
        share = np.mean([share_told_apart(line, scale) for line in lines])
        bench.note(f"Pairs of sentences told apart in {scale}", f"{share:.1%}")


def judge(bench: Bench, model: Path, reviews: list[str]) -> None:
    lines = [explain(bench, model, text, budget=default_calls(model, text)) for text in reviews]
    compare_faithfulness(bench, model, lines)
    for scale in SCALES:
        measure_coverage(bench, model, lines, scale)


def run(bench: Bench) -> None:
    judge(bench, small_model(bench), long_reviews(bench))
    compare_scales(bench)


if __name__ == "__main__":
    data, threads = Path(os.environ["SHAPWISE_DATA"]), len(os.sched_getaffinity(0))
    whole = Bench(Path("build").resolve(), data, threads, repeats=1)
    judge(whole, checkpoint(MODEL), long_reviews(whole)[: int(sys.argv[1])])
