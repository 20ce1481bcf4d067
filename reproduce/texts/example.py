"""Figures 1, 2, 3 and 7: the paper's running example."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reproduce.study import ROOT, Lab, Summary
from reproduce.texts.data import Text
from reproduce.texts.methods import Shapley, Subject
from reproduce.texts.models import RATES, Model, model_card, open_model

SENTENCE = Text(("plot is fun but confusing",), "negative")
FAITHFUL_ORDER = ("confusing", "plot", "but", "is", "fun")  # says the paper, of its model
BASELINES = ("random", "conditional")
N_CASES = 8


def framed(first: str, last: str) -> str:
    return f"{first} is fun but {last}"


@dataclass(frozen=True)
class Example:
    """Everything explains the class "negative", which the paper's model predicts."""

    name: str
    model: Model
    runs: int = 10
    samples: int = 10
    card_texts: int = 500
    task: str = "sst2"

    def estimate(self, lab: Lab) -> dict[object, float]:
        tokens = 3.5 * self.runs * self.samples * 5 * 7 + 30 * self.card_texts
        seconds = tokens * self.model.network.token_cost / RATES["f32"] + 2 * self.runs
        return self.model.trainings(lab) | {self.name: seconds}

    def _walk(self, lab: Lab, label: str, baseline: str, run: int) -> Summary:
        options = {"baseline": baseline, "reweight": "entropy", "target": label, "precision": "f32"}
        subject = Subject(self.task, self.model, self.runs, self.samples)
        lines = Shapley(options).open(lab, subject, baseline, run)(SENTENCE)
        return {name: line["scores"] for name, line in lines.items()}

    def _scores(self, lab: Lab, label: str) -> Summary:
        """[runs, words] for each of the paper's four methods."""
        scores: Summary = {}
        for baseline in BASELINES:
            for run in range(self.runs):
                walk = partial(self._walk, lab, label, baseline, run)
                for name, own in lab.pieces.piece((self, baseline, run), walk).items():
                    scores.setdefault(name, []).append(own)
        return scores

    def _interactions(self, lab: Lab, label: str) -> Summary:
        folder = self.model.folder(lab)
        symmetric = open_model(lab, folder, target=label, estimator="exact")
        directed = open_model(lab, folder, target=label, estimator="exact", index="asymmetric")

        def facts(explainer: Any, sentence: str) -> Summary:
            found = explainer.interactions(sentence)
            features = found.lines[0]["features"]
            return {
                "words": sentence.split(),
                "pairs": np.nan_to_num(found.interaction_values[0]).tolist(),
                "importance": [feature.get("importance") for feature in features],
            }

        return {
            "symmetric": facts(symmetric, *SENTENCE.sides),
            "asymmetric": facts(directed, *SENTENCE.sides),
            "plot": facts(directed, framed("plot", "vague")),
            "script": facts(directed, framed("script", "vague")),
        }

    def _proposals(self, lab: Lab) -> list[tuple[str, str]]:
        """The language model's likeliest whole words for both ends, paired by rank."""
        import transformers  # slow to import

        folder = self.model.network.language_model.folder(lab)
        fill: Any = transformers.pipeline("fill-mask", str(folder), top_k=8 * N_CASES, device="cpu")
        ends = fill(framed(fill.tokenizer.mask_token, fill.tokenizer.mask_token))
        words = [[c["token_str"] for c in end if c["token_str"].isalpha()] for end in ends]
        return list(zip(*words, strict=False))[:N_CASES]

    def _cases(self, lab: Lab, label: str) -> Summary:
        """The probability with "plot", and with its stand-in, where "is fun but" is present."""
        classifier = open_model(lab, self.model.folder(lab))
        corpus = [line.split() for line in (ROOT / "examples/corpus.txt").read_text().splitlines()]
        stand_ins = {
            "paper": [("practice", "brief"), ("script", "vague")],
            "random": [(words[0], words[4]) for words in corpus if len(words) > 4][:N_CASES],
            "conditional": self._proposals(lab),
        }

        def case(first: str, last: str) -> list[object]:
            both = classifier.predict([framed("plot", last), framed(first, last)])
            return [first, last, *both[:, classifier.outputs.index(label)].tolist()]

        return {source: [case(*pair) for pair in pairs] for source, pairs in stand_ins.items()}

    def run(self, lab: Lab) -> Summary:
        card = model_card(lab, self.model, self.task, self.card_texts)
        classifier = open_model(lab, self.model.folder(lab))
        output = [label.lower() for label in classifier.outputs].index(SENTENCE.label)
        label = classifier.outputs[output]
        return {
            "task": self.task,
            "model": card,
            "precision": "f32",
            "probability": float(classifier.predict(SENTENCE.row)[0, output]),
            "samples": self.samples,
            "scores": self._scores(lab, label),
            "interactions": lab.pieces.piece((self, 2), partial(self._interactions, lab, label)),
            "cases": lab.pieces.piece((self, 7), partial(self._cases, lab, label)),
        }
