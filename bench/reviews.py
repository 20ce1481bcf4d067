"""The long Yelp reviews of the benchmarks of documents, and a small model tuned on others."""

import csv
import json
import random
from pathlib import Path

from tokenizers import Tokenizer

from bench.harness import Bench, checkpoint

N_REVIEWS = 20
SMALL_BASE, SMALL_LAYERS = "sentence-transformers/all-MiniLM-L6-v2", 2
LABELS = ["negative", "positive"]
TUNING_TEXTS, TUNING_TOKENS, BATCH = 1600, 128, 16


def read_balanced(bench: Bench, part: str, count: int, least: int, most: int) -> list[str]:
    """The first reviews of `least` to `most` words, negative and positive by turns."""
    with bench.data(f"text/yelp2/{part}.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if least <= len(row["text"].split()) <= most]
    classes = [[row["text"] for row in rows if row["label"] == label] for label in LABELS]
    return [text for pair in zip(*classes, strict=False) for text in pair][:count]


def long_reviews(bench: Bench) -> list[str]:
    return read_balanced(bench, "test", N_REVIEWS, 200, 400)


def small_model(bench: Bench) -> Path:
    """The first layers of MiniLM, after one pass over reviews. Tuning takes two minutes."""
    folder = bench.cache / "yelp-small"
    if folder.exists():
        return folder

    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.manual_seed(0)
    source, draft = checkpoint(SMALL_BASE), folder.with_suffix(".draft")
    tokenizer = AutoTokenizer.from_pretrained(source, model_max_length=512)
    model = AutoModelForSequenceClassification.from_pretrained(
        source,
        num_hidden_layers=SMALL_LAYERS,
        id2label=dict(enumerate(LABELS)),
        attention_probs_dropout_prob=0.0,
    )
    model.bert.embeddings.requires_grad_(False)
    texts = read_balanced(bench, "train", TUNING_TEXTS, 1, 1000)
    order = sorted(range(len(texts)), key=lambda i: len(texts[i]))  # little padding
    batches = [order[i : i + BATCH] for i in range(0, len(order), BATCH)]
    random.Random(0).shuffle(batches)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-4, len(batches), pct_start=0.15)
    model.train()
    for batch in batches:
        inputs = tokenizer(
            [texts[i] for i in batch],
            padding=True,
            truncation=True,
            max_length=TUNING_TOKENS,
            return_tensors="pt",
        )
        model(**inputs, labels=torch.tensor(batch) % 2).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.save_pretrained(draft)
    AutoTokenizer.from_pretrained(source, model_max_length=512).save_pretrained(draft)
    draft.rename(folder)
    return folder


def shap_lines(bench: Bench, model: Path, texts: list[str]) -> Path:
    """shap's default explanations. Each is saved when it is done, so a run may be resumed."""
    import shap

    import shapwise
    from reproduce.texts.data import Text
    from reproduce.texts.shap_default import ShapDefault

    path = bench.cache / f"shap-{shap.__version__}-reviews-{model.name}.jsonl"
    path.touch()
    done = {json.loads(line)["text"] for line in path.read_text().splitlines()}
    if missing := [text for text in texts if text not in done]:
        explain = ShapDefault(
            model, shapwise.Explainer(model, precision="f32", threads=bench.threads)
        )
        for text in missing:
            line = json.dumps(explain(Text((text,), label="")))
            with path.open("a") as file:
                print(line, file=file)
    return path


def default_calls(model: Path, text: str) -> int:
    """The calls that DistilBERT's default gives a long text: twice those that 3.6e12 operations buy
    at half its length. The first layer's projections, and most of the last layer, cost nothing."""
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    n, width = len(tokenizer.encode(text)) / 2 + 1, 768
    return 2 * int(3.6e12 / (2 * n * width * ((5 * 12 - 3) * width + 5 * 2 * n)))
