"""The study behind every table: several methods rank the words of the same texts."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

import shapwise
from reproduce.figures import mean_of
from reproduce.study import Lab, Summary
from reproduce.texts import judge, seeds
from reproduce.texts.data import SEED, Text, read_rated, read_split
from reproduce.texts.judge import ALL, PAPER_TOP, TOPS
from reproduce.texts.lines import Line, Runs, line_of
from reproduce.texts.methods import METHODS, Ranker, Subject, donors
from reproduce.texts.models import (
    RATES,
    Model,
    guess_tokens,
    is_right,
    model_card,
    open_model,
)

PEOPLE, LANGUAGE_MODEL = "people", "language-model"
REMOVAL_DONORS = 8


def _timed(ranker: Callable[[], Ranker], text: Text) -> Summary:
    rank = ranker()
    start = time.process_time()
    return {"lines": rank(text), "core_seconds": time.process_time() - start}


def _mean_line(runs: list[Line]) -> Line:
    return runs[0] | {"scores": np.mean([run["scores"] for run in runs], axis=0).tolist()}


def _untied(line: Line) -> Line:
    """Ratings have many ties, which would otherwise all go to the earlier word."""
    nudges = 1e-9 * np.random.default_rng(SEED).random(len(line["scores"]))
    return line | {"scores": (line["scores"] + nudges).tolist()}


@dataclass(frozen=True)
class Comparison:
    name: str
    task: str
    model: Model
    methods: tuple[str, ...]
    texts: int = 30
    longest: int | None = 20  # words
    runs: int = 1  # with different seeds; the paper's m is runs times samples
    samples: int = 20
    split: str = "test"
    removals: tuple[str, ...] = ("pad", "delete")
    rated: str | None = None  # a file of people's ratings, in place of the split
    takes_rankings: bool = False  # a language model's, of the same texts
    in_domain_epochs: int = 1
    card_texts: int = 500

    @property
    def subject(self) -> Subject:
        return Subject(self.task, self.model, self.runs, self.samples, self.in_domain_epochs)

    def _rankings(self, lab: Lab) -> dict[tuple[str, ...], Text]:
        path = lab.rankings if self.takes_rankings else None
        return {text.sides: text for text in read_rated(path)} if path else {}

    def _candidates(self, lab: Lab) -> list[Text]:
        if self.rated:
            texts = read_rated(lab.data(f"text/human/{self.rated}.jsonl"))
        else:
            texts = read_split(lab, self.task, self.split)
        if rankings := self._rankings(lab):
            texts = [text for text in texts if text.sides in rankings]
        return [text for text in texts if len(text.words) <= (self.longest or np.inf)]

    def estimate(self, lab: Lab) -> dict[object, float]:
        subject, methods = self.subject, [METHODS[name] for name in self.methods]
        texts = self._candidates(lab)[: self.texts]
        ranking = sum(method.seconds(lab, subject, text) for method in methods for text in texts)
        games = sum(REMOVAL_DONORS if removal == "random" else 0.6 for removal in self.removals)
        calls = games * len(TOPS) * (2 * len(methods) + 2)  # about half are shared
        tokens = calls * sum(map(guess_tokens, texts))
        tokens += sum(min(guess_tokens(t), 256) for t in self._tested(lab))
        parts = self.model.trainings(lab)
        if any(method.in_domain for method in methods):
            parts |= subject.in_domain.trainings(lab)
        return parts | {self.name: ranking + tokens * self.model.network.token_cost / RATES["f32"]}

    def _tested(self, lab: Lab) -> list[Text]:
        return read_split(lab, self.task, "test")[: self.card_texts]

    def _choose(self, lab: Lab, classifier: shapwise.Explainer) -> list[Text]:
        """Ratings concern the true label, so they count only where the model predicts it."""
        texts = self._candidates(lab)
        if self.rated:
            texts = texts[: 4 * self.texts + 20]
            texts = [
                t for t, right in zip(texts, is_right(classifier, texts), strict=True) if right
            ]
        if len(texts) < 2:
            raise ValueError(f"{self.name} finds {len(texts)} texts to explain, and needs two")
        return texts[: self.texts]

    def _rank(self, lab: Lab, texts: list[Text]) -> tuple[list[Runs], Summary]:
        """Also gives each method's core-seconds a text."""
        found: list[Runs] = [defaultdict(list) for _ in texts]
        costs = {}
        for name in self.methods:
            method, seconds = METHODS[name], np.zeros(len(texts))
            for run in range(method.runs(self.subject)):
                print(f"  {name}, run {run + 1} of {method.runs(self.subject)}", flush=True)
                ranker = cache(partial(method.open, lab, self.subject, name, run))
                for i, text in enumerate(texts):
                    key = (self.subject, lab.precision, name, run, text.sides)
                    piece = lab.pieces.piece(key, partial(_timed, ranker, text))
                    seconds[i] += piece["core_seconds"]
                    for member, line in piece["lines"].items():
                        found[i][member].append(line)
            costs[name] = mean_of(seconds)
        return found, costs

    def _judge(
        self, lab: Lab, classifier: shapwise.Explainer, runs: Runs, ratings: dict[str, Line]
    ) -> Summary:
        lines = {name: _mean_line(own) for name, own in runs.items()}
        options: Summary = {"remove": self.removals, "top": TOPS}
        if "random" in self.removals:
            options |= {"corpus": donors(lab, self.task), "samples": REMOVAL_DONORS}
        untied = {name: _untied(line) for name, line in ratings.items()}
        scores = judge.faithfulness(classifier, lines | untied, **options)
        for name in ratings:
            scores += judge.agreement(classifier, lines | ratings, name)
        single = {
            seeds.run_name(name, run): line
            for name, own in runs.items()
            for run, line in enumerate(own)
            if len(own) > 1
        }
        by_run = single and judge.faithfulness(classifier, single, top=PAPER_TOP, ceiling=True)
        return {"scores": scores, "by_run": by_run or []}

    def _ratings(self, lab: Lab, texts: list[Text]) -> list[dict[str, Line]]:
        rankings = self._rankings(lab)
        sources = [{PEOPLE: text, LANGUAGE_MODEL: rankings.get(text.sides)} for text in texts]
        return [
            {name: line_of(t, t.ratings) for name, t in own.items() if t and t.ratings}
            for own in sources
        ]

    def run(self, lab: Lab) -> Summary:
        card = model_card(lab, self.model, self.task, self.card_texts)
        classifier = open_model(lab, self.model.folder(lab))
        if any(METHODS[name].in_domain for name in self.methods):
            self.subject.in_domain.folder(lab)
        texts = self._choose(lab, classifier)
        found, costs = self._rank(lab, texts)
        ratings = self._ratings(lab, texts)
        kept = [i for i, runs in enumerate(found) if _explain_one_output(classifier, runs)]
        judged = [
            lab.pieces.piece(
                (self.model, self.removals, dict(found[i]), ratings[i]),
                partial(self._judge, lab, classifier, found[i], ratings[i]),
            )
            for i in kept
        ]
        whole, single = (judge.tabulate([own[k] for own in judged]) for k in ("scores", "by_run"))
        return {
            "task": self.task,
            "model": card,
            "precision": lab.precision,
            "texts": len(judged),
            "words": float(np.mean([len(text.words) for text in texts])),
            "samples": self.runs * self.samples,
            "core_seconds_a_text": costs,
            "lenses": _summarised(whole, self.removals),
            "runs": seeds.run_means(single["pad"]),
            "reweighting": seeds.reweighting([found[i] for i in kept], whole["pad"], single["pad"]),
        }


def _explain_one_output(classifier: shapwise.Explainer, runs: Runs) -> bool:
    """Near a tie between classes, a lower precision may predict the other one."""
    lines = [line for own in runs.values() for line in own]
    sides = {side: lines[0][side] for side in ("text", "text_pair") if side in lines[0]}
    predicted = classifier.outputs[classifier.predict(sides).argmax()]
    return all(line["output"] == predicted for line in lines)


def _summarised(lenses: dict[str, judge.Lens], removals: tuple[str, ...]) -> Summary:
    if "random" in removals:
        lenses = lenses | {ALL: judge.mean_lens([lenses[name] for name in removals])}
    return {name: judge.summarise(lens) for name, lens in lenses.items()}
