"""The classifiers and language models: public checkpoints, and those that are tuned here."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import shapwise
from reproduce.figures import Floats, mean_of
from reproduce.study import Lab, Summary
from reproduce.texts.data import Text, read_split

# Operations a second on two AVX2 cores, for the estimates.
RATES = {"f32": 105e9, "bf16": 105e9, "int8": 220e9, "auto": 200e9, "torch": 80e9}
CARD_TOKENS = 256  # accuracy is measured on texts cut to this, or to the model's limit


def guess_tokens(text: Text) -> float:
    return 1.15 * len(text.words) + 1 + len(text.sides)


@dataclass(frozen=True, repr=False)
class Checkpoint:
    title: str
    name: str
    layers: int
    width: int
    base: "Checkpoint | None" = None  # the language model of its vocabulary, if it is none itself

    def __repr__(self) -> str:
        return self.name

    @property
    def network(self) -> "Checkpoint":
        return self

    @property
    def language_model(self) -> "Checkpoint":
        return self.base or self

    @property
    def token_cost(self) -> float:
        return 24 * self.layers * self.width**2

    def trainings(self, lab: Lab) -> dict[object, float]:
        return {}

    def folder(self, lab: Lab) -> Path:
        return lab.checkpoint(self.name)


BERT = Checkpoint("BERT-base", "google-bert/bert-base-uncased", 12, 768)
ROBERTA = Checkpoint("RoBERTa-base", "FacebookAI/roberta-base", 12, 768)
DISTILBERT = Checkpoint("DistilBERT", "distilbert/distilbert-base-uncased", 6, 768)
MINILM = Checkpoint("MiniLM", "sentence-transformers/all-MiniLM-L6-v2", 6, 384, BERT)
NLI = Checkpoint("the public NLI MiniLM", "cross-encoder/nli-MiniLM2-L6-H768", 6, 768, ROBERTA)
SENTIMENT = Checkpoint(
    "the public DistilBERT",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    6,
    768,
    DISTILBERT,
)


@dataclass(frozen=True)
class Tuned:
    network: Checkpoint
    task: str
    epochs: int
    batch_size: int
    rate: float = 2e-5
    max_length: int = 128
    masked: bool = False  # a language model of the task's texts, and no classifier

    @property
    def title(self) -> str:
        return self.network.title

    def trainings(self, lab: Lab) -> dict[object, float]:
        texts = read_split(lab, self.task, "train")
        tokens = self.epochs * sum(min(guess_tokens(text), self.max_length) for text in texts)
        passes = 3.8 if self.masked else 3  # forward and back; and the vocabulary's projection
        return {self: passes * tokens * self.network.token_cost / RATES["torch"]}

    def folder(self, lab: Lab) -> Path:
        def fill(folder: Path) -> None:
            from reproduce.texts.tuning import fine_tune  # torch is slow to import

            print(f"  tuning {self}", flush=True)
            fine_tune(
                self.network.folder(lab),
                read_split(lab, self.task, "train"),
                folder,
                masked=self.masked,
                epochs=self.epochs,
                batch_size=self.batch_size,
                rate=self.rate,
                max_length=self.max_length,
                threads=lab.threads,
            )

        return lab.models.folder(self, fill)


Model = Checkpoint | Tuned


def open_model(lab: Lab, folder: Path, **options: Any) -> shapwise.Explainer:
    settings: dict[str, Any] = {
        "precision": "f32",
        "threads": lab.threads,
        "route": "native",
    } | options
    return shapwise.Explainer(folder, progress=False, **settings)


def is_right(classifier: shapwise.Explainer, texts: list[Text]) -> list[bool]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* texts were cut")
        best = classifier.predict([text.row for text in texts]).argmax(axis=1)
    labels = [label.lower() for label in classifier.outputs]
    return [i == labels.index(text.label.lower()) for i, text in zip(best, texts, strict=True)]


def word_entropies(lab: Lab, classifier: shapwise.Explainer, task: str, count: int) -> Floats:
    """From 0 to 1, for one random word of each of `count` training texts."""
    chance = np.random.default_rng(0)
    words = [str(chance.choice(t.words)) for t in read_split(lab, task, "train")[:count]]
    scores = classifier.predict(words)
    return np.asarray(stats.entropy(scores, base=len(classifier.outputs), axis=1))


def model_card(lab: Lab, model: Model, task: str, count: int) -> Summary:
    """Accuracy on `count` test texts, and the entropy of one word from as many training texts."""
    folder = model.folder(lab)

    def measure() -> Summary:
        classifier = open_model(lab, folder)
        if classifier.info["max_length"] > CARD_TOKENS:
            classifier = open_model(lab, folder, max_length=CARD_TOKENS)
        return {
            "title": model.title,
            "id": classifier.info["model_id"],
            "accuracy": mean_of(is_right(classifier, read_split(lab, task, "test")[:count])),
            "word_entropy": mean_of(word_entropies(lab, classifier, task, count)),
        }

    return dict(lab.models.piece(("card", model, task, count), measure))
