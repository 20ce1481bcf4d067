"""The default explanation of a sentence against shap's default: its time, and its faithfulness."""

import json
import zlib
from pathlib import Path

import shap
import torch
import transformers

import shapwise
from bench.harness import Bench, checkpoint
from bench.texts import CORPUS, MODEL, SENTENCE
from reproduce.texts import shap_default
from reproduce.texts.judge import FAITHFULNESS

LEAST_WORDS = 12  # shorter texts are not explained in the way that is timed


def compare_time(bench: Bench, ours: shapwise.Explainer) -> None:
    """Both have their model loaded, and have explained a short text before."""
    torch.set_num_threads(bench.threads)
    pipeline = transformers.pipeline("text-classification", str(checkpoint(MODEL)), top_k=None)
    theirs = shap.Explainer(pipeline)
    in_f32 = shapwise.Explainer(MODEL, precision="f32", threads=bench.threads)
    live = shapwise.Explainer(pipeline, threads=bench.threads)
    theirs(["a warm start"], silent=True)
    for explainer in (ours, in_f32, live):
        explainer("a warm start")
    our_time, f32_time, live_time, their_time = bench.race(
        lambda: ours(SENTENCE),
        lambda: in_f32(SENTENCE),
        lambda: live(SENTENCE),
        lambda: theirs([SENTENCE], silent=True),
    )
    work = "DistilBERT, the default explanation of 24 tokens"
    bench.speedup(work, our_time, "shap's default", their_time, target=50)
    bench.speedup("The same of the live pipeline", live_time, "shap's", their_time, target=20)
    bench.note("The same in f32", f"{their_time.median / f32_time.median:.3g}x: {f32_time}")


def shap_lines(bench: Bench, sentences: list[str]) -> Path:
    path = bench.cache / f"shap-{shap.__version__}-{zlib.crc32(str(sentences).encode())}.jsonl"
    if not path.exists():
        lines = shap_default.explain(checkpoint(MODEL), sentences, threads=bench.threads)
        path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


def compare_faithfulness(bench: Bench, ours: shapwise.Explainer) -> None:
    """Each removal favours its own baseline: `pad` ours, `mask` shap's, and `delete` neither."""
    # Without punctuation, both sides cut a sentence into the same words.
    lines = CORPUS.read_text().replace(",", "").splitlines()
    sentences = [line for line in lines if len(line.split()) >= LEAST_WORDS]
    results = {"shap": shap_lines(bench, sentences), "ours": ours(sentences)}
    removals = ["pad", "delete", "mask"]
    report = shapwise.evaluate(MODEL, results, top=20, remove=removals, ceiling=False)
    for line in (line for line in report if line["file"] == "ours"):
        for metric, sign in FAITHFULNESS.items():
            gain, se = sign * line[f"{metric}_diff"], line[f"{metric}_diff_se"]
            work = f"Our gain in {metric} (se {se:.3f}): {line['texts']} texts, {line['remove']}"
            bench.at_least(work, gain, -2 * se)


def run(bench: Bench) -> None:
    ours = shapwise.Explainer(MODEL, threads=bench.threads)
    compare_time(bench, ours)
    compare_faithfulness(bench, ours)
