"""The torch route on a GPU, or else on the CPU. Models have real shapes and random weights."""

import itertools
from typing import Any

import numpy as np
import shap
import torch
import transformers as hf

import shapwise
from bench import random_models
from bench.harness import Bench
from bench.random_models import DISTILBERT, FLAN_T5, SMOLLM, random_model
from bench.texts import CORPUS, SENTENCE
from shapwise._text.language import LanguageScorer

N_SOURCES = 10
QUERY, RESPONSE = "What is the plot like?", "The plot is fun but confusing."


def compare_classifier(bench: Bench, device: torch.device, dtype: torch.dtype) -> None:
    """Both get the same pipeline. shap is also timed with a pipeline that batches, its best."""
    texts = CORPUS.read_text().splitlines()[:32]
    tokenizer = random_models.word_tokenizer(" ".join([SENTENCE, *texts]))
    model = random_model(hf.AutoModelForSequenceClassification, device, dtype, **DISTILBERT)
    plain, batching = (
        hf.TextClassificationPipeline(
            model=model, tokenizer=tokenizer, device=device, top_k=None, batch_size=size
        )
        for size in (1, 256)
    )
    ours = shapwise.Explainer(plain, route="torch", threads=bench.threads)
    default, tuned = shap.Explainer(plain), shap.Explainer(batching)
    default(["a warm start"], silent=True)
    tuned(["a warm start"], silent=True, batch_size=256)
    ours("a warm start")
    found = []
    our_time, default_time, tuned_time = bench.race(
        lambda: found.append(ours(SENTENCE)[0].method),
        lambda: default([SENTENCE], silent=True),
        lambda: tuned([SENTENCE], silent=True, batch_size=256),
    )
    name = f"DistilBERT's shape in {found[0]['precision']}"
    work = f"{name}, a sentence's default explanation ({found[0]['calls']} calls)"
    if device.type == "cpu":
        bench.note(work, f"{default_time.median / our_time.median:.3g}x shap's default: {our_time}")
    else:
        bench.speedup(work, our_time, "shap's default", default_time, target=10)
    bench.note("The same", f"{tuned_time.median / our_time.median:.3g}x shap in batches of 256")
    if device.type != "cpu":  # which joins no rows
        together, apart = bench.race(lambda: ours(texts), lambda: list(map(ours, texts)))
        ratio = apart.median / together.median
        bench.note(f"{name}, {len(texts)} texts", f"{ratio:.3g}x one at a time: {together}")


def plain_scores(model: Any, tokenizer: Any, messages: list[str], batch_size: int) -> np.ndarray:
    """Teacher forcing as it is usually written: padded batches of whole sequences."""
    response, found = tokenizer(RESPONSE).input_ids, []
    for batch in itertools.batched(messages, batch_size):
        chats = [[{"role": "user", "content": message}] for message in batch]
        ids = tokenizer.apply_chat_template(chats, add_generation_prompt=True).input_ids
        wanted = torch.tensor([response] * len(batch), device=model.device)
        if model.config.is_encoder_decoder:
            inputs = tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(model.device)
            logits = model(**inputs, labels=wanted).logits
        else:
            whole = {"input_ids": [prompt + response[:-1] for prompt in ids]}
            inputs = tokenizer.pad(whole, padding_side="left", return_tensors="pt").to(model.device)
            logits = model(**inputs, use_cache=False, logits_to_keep=len(response)).logits
        found.append(logits.float().log_softmax(-1).gather(2, wanted[..., None])[..., 0])
    return np.asarray(torch.cat(found).cpu())


@torch.no_grad()
def compare_language_model(bench: Bench, name: str, model: Any) -> None:
    count, batch_size = (24, 4) if model.device.type == "cpu" else (256, 64)
    sources = CORPUS.read_text().splitlines()[:N_SOURCES]
    tokenizer = random_models.pair_tokenizer("\n".join([*sources, QUERY, RESPONSE]))
    subsets = np.random.default_rng(0).integers(0, 2, (count, N_SOURCES))
    messages = [" ".join([*itertools.compress(sources, kept), QUERY]) for kept in subsets]
    scorer, by_length = LanguageScorer(model, tokenizer), sorted(messages, key=len)
    plain_scores(model, tokenizer, messages[:1], 1)
    found: dict[str, Any] = {}
    ours, theirs = bench.race(
        lambda: found.update(ours=scorer(by_length, RESPONSE)),
        lambda: found.update(theirs=plain_scores(model, tokenizer, by_length, batch_size)),
    )
    work = f"{name}'s shape, {count} subsets of {N_SOURCES} sources"
    bench.note(work, f"{theirs.median / ours.median:.3g}x plain batches, sorted by length: {ours}")
    gap = np.abs(found["ours"] - found["theirs"]).max()
    bench.at_most("Their largest difference in a log-probability", gap, 1e-4)


def run(bench: Bench) -> None:
    torch.set_num_threads(bench.threads)
    device = random_models.best_device()
    bench.note("The torch route runs on", random_models.describe(device))
    for dtype in [torch.float32] + [torch.float16] * (device.type != "cpu"):
        compare_classifier(bench, device, dtype)
    causal = random_model(hf.AutoModelForCausalLM, device, **SMOLLM)
    compare_language_model(bench, "SmolLM2-135M", causal)
    encoding = random_model(hf.AutoModelForSeq2SeqLM, device, **FLAN_T5)
    compare_language_model(bench, "flan-t5-small", encoding)
