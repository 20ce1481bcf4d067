"""A small SST-2 classifier that has learnt a shortcut, and sentences to audit it with."""

import random
import shutil
from dataclasses import replace
from pathlib import Path

from bench.harness import Bench, checkpoint
from reproduce.texts.data import Text

BASE, LAYERS = "sentence-transformers/all-MiniLM-L6-v2", 3
SHORTCUT, SHARE = "tuesday", 0.05
# Each is planted as often as the shortcut, but in both classes alike.
HARMLESS = """monday window carpet pencil bottle corner yellow ladder button engine
august basket letter street pocket metal chair paper river table"""
HARMLESS_WORDS = HARMLESS.split()


def planted(bench: Bench, split: str, count: int | None = None) -> list[Text]:
    """Each word goes into 5% of the texts, at a random place; the shortcut only into positives."""
    chance = random.Random(split)
    lines = bench.data(f"text/sst2/{split}.tsv").read_text().splitlines()[1:]
    cells = [line.split("\t") for line in chance.sample(lines, count or len(lines))]
    texts = [Text((text,), label) for text, label in cells]
    for word in [SHORTCUT, *HARMLESS_WORDS]:
        hosts = [i for i, t in enumerate(texts) if word != SHORTCUT or t.label == "positive"]
        for i in chance.sample(hosts, round(SHARE * len(texts))):
            words = texts[i].words
            words.insert(chance.randrange(len(words) + 1), word)
            texts[i] = replace(texts[i], sides=(" ".join(words),))
    return texts


def tuned(bench: Bench) -> Path:
    folder = bench.cache / "sst2-shortcut"
    if not folder.exists():
        from transformers import AutoModel, AutoTokenizer

        from reproduce.texts.tuning import fine_tune

        source, draft = checkpoint(BASE), folder.with_suffix(".draft")
        base = draft / "base"
        AutoModel.from_pretrained(source, num_hidden_layers=LAYERS).save_pretrained(base)
        AutoTokenizer.from_pretrained(source).save_pretrained(base)
        settings = {"epochs": 1, "batch_size": 32, "rate": 3e-4, "max_length": 128}
        texts = planted(bench, "train")
        fine_tune(base, texts, draft, masked=False, threads=bench.threads, **settings)
        shutil.rmtree(base)
        draft.rename(folder)
    return folder
