"""Long texts: the default's time against shap's."""

import numpy as np
import shap
import torch
import transformers

import shapwise
from bench.harness import Bench, Timing, checkpoint, stopwatch
from bench.reviews import long_reviews
from bench.texts import MODEL

SHAP_CALLS, TIMED_CALLS = 500, 4  # for each review: its default, and the share that is timed


def compare_time(bench: Bench, reviews: list[str]) -> None:
    """One pass, by turns. shap takes minutes a review, so only some of its calls are timed, without
    its own work. They all cost the same, since it masks tokens in place."""
    torch.set_num_threads(bench.threads)
    pipeline = transformers.pipeline(
        "text-classification", str(checkpoint(MODEL)), top_k=None, truncation=True
    )
    masker, random = shap.maskers.Text(pipeline.tokenizer), np.random.default_rng(0)
    explainer = shapwise.Explainer(MODEL, threads=bench.threads)
    explainer("a warm start")
    pipeline(reviews[0])

    def seconds(review: str) -> tuple[float, float]:
        masks = random.random((TIMED_CALLS, masker.shape(review)[1])) < 0.5
        calls = [str(masker(mask, review)[0][0]) for mask in masks]
        return stopwatch(lambda: explainer(review))(), stopwatch(lambda: pipeline(calls))()

    ours, theirs = (Timing((total,)) for total in np.sum([seconds(r) for r in reviews], axis=0))
    work = f"DistilBERT, {len(reviews)} reviews of 200 to 400 words, once"
    peer = f"shap's default (scaled from {TIMED_CALLS} of its {SHAP_CALLS} calls a review)"
    bench.speedup(work, ours, peer, theirs.scaled(SHAP_CALLS / TIMED_CALLS), target=20)


def run(bench: Bench) -> None:
    compare_time(bench, long_reviews(bench))
