"""The models and texts of the text benchmarks."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer

from bench.harness import Bench, checkpoint

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SENTENCE = (
    "The plot is fun but confusing, and the cast never quite makes you care how it will all "
    "end now."
)
CORPUS = Path(__file__).parents[1] / "examples/corpus.txt"
BATCH_TOKENS = (256, 768, 2048)  # the batch sizes from which a peer gets its fastest


def load_tokenizer() -> BertWordPieceTokenizer:
    """It serves BERT-base too, which has the same vocabulary."""
    return BertWordPieceTokenizer(str(checkpoint(MODEL) / "vocab.txt"))


def text_of(n_tokens: int) -> str:
    """The sentence, run on into the corpus until it has that many tokens with the special two."""
    endless = " ".join([SENTENCE, *CORPUS.read_text().splitlines() * (1 + n_tokens // 200)])
    return endless[: load_tokenizer().encode(endless).offsets[n_tokens - 2][1]]


def ids_of(n_tokens: int) -> np.ndarray:
    return np.array(load_tokenizer().encode(text_of(n_tokens)).ids)


def fastest(classifiers: Iterable[Any], ids: np.ndarray) -> Any:
    """Of a peer's settings. Each is tried on copies of one sequence of token ids."""

    def seconds_a_sequence(classifier: Any) -> float:
        batches = max(BATCH_TOKENS[1] // (classifier.batch_size * len(ids)), 1)
        rows = np.tile(ids, (batches * classifier.batch_size, 1))
        start = time.perf_counter()
        classifier(rows, np.ones_like(rows))
        return (time.perf_counter() - start) / len(rows)

    # A shape's first run allocates its buffers.
    return min(classifiers, key=lambda own: min(seconds_a_sequence(own) for _ in range(2)))


def bert_base(bench: Bench) -> Path:
    """BERT-base with an untrained classifier, which costs what a trained one does."""
    folder = bench.cache / "bert-base"
    if not folder.exists():
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer

        torch.manual_seed(0)
        source, draft = checkpoint("google-bert/bert-base-uncased"), folder.with_suffix(".draft")
        model = AutoModelForSequenceClassification.from_pretrained(source)
        torch.nn.init.constant_(model.classifier.bias, 1e-6)  # we refuse one of zeros
        model.save_pretrained(draft)
        AutoTokenizer.from_pretrained(source).save_pretrained(draft)
        draft.rename(folder)
    return folder
