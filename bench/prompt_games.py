"""Questions with planted evidence among distractors, and their games, each call kept on disk."""

import functools
import itertools
import json
import random
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from shapwise._text.language import LanguageScorer

MODELS = {"flan-t5": "google/flan-t5-small", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}

NAMES = """Anna Ben Carl David Emma Frank Grace Henry Jack Kate Leo Mary Paul Rose Sam Tom Alice Bob
Dan Eric George Helen James Laura Mark Nick Peter Sarah Tim Victor"""

# A question, the ways to state its answer, and the answers.
RELATIONS = [
    ("Where does {} live?", ("{} lives in {}.", "{} moved to {}."),
     "Paris Rome London Berlin Boston Tokyo Madrid Dublin Vienna Chicago"),
    ("What does {} play?", ("{} plays {}.", "{} loves {}."),
     "tennis golf piano chess soccer guitar hockey violin baseball poker"),
    ("What does {} sell?", ("{} sells {}.", "{} trades {}."),
     "cars books shoes bread flowers cheese coffee toys fish wine"),
]  # fmt: skip
KINDS = ("single", "redundant", "two-step", "conflict")


def question(number: int, n_sources: int) -> tuple[list[str], str, str]:
    """The sources, the query and the answer.

    One source holds the answer; or two do, or only both together, or they disagree.
    """
    draw = random.Random(1000 * n_sources + number)
    relation = RELATIONS[number % len(RELATIONS)]
    asks, (states, restates), names, answers = *relation[:2], NAMES.split(), relation[2].split()
    name, friend, *others = draw.sample(names, len(names))
    answer, rival, *rest = draw.sample(answers, len(answers))
    planted = {
        "single": [states.format(name, answer)],
        "redundant": [states.format(name, answer), restates.format(name, answer)],
        "two-step": [states.format(friend, answer), f"{name} is {friend}."],
        "conflict": [states.format(name, answer), states.format(name, rival)],
    }[KINDS[number % len(KINDS)]]
    sources = list(planted)
    for other in others[: n_sources - len(planted)]:
        _, forms, things = own = draw.choice(RELATIONS)
        thing = draw.choice(rest if own is relation else things.split())
        sources.append(forms[0].format(other, thing))
    draw.shuffle(sources)
    return sources, asks.format(name), states.format(name, answer)


@functools.cache
def load(model: str) -> tuple[Any, Any]:
    import torch
    import transformers

    kind = "AutoModelForSeq2SeqLM" if "t5" in model else "AutoModelForCausalLM"
    network = getattr(transformers, kind).from_pretrained(MODELS[model], dtype=torch.float32)
    return network, transformers.AutoTokenizer.from_pretrained(MODELS[model])


@functools.cache
def scorer(model: str) -> LanguageScorer:
    return LanguageScorer(*load(model))


class Recording:
    """One question's game: from masks to the log-probability of each of the response's tokens.

    flan-t5's response is its own. SmolLM2's starts with a long preamble, for which every call would
    pay, so it gets the planted statement.
    """

    def __init__(self, cache: Path, model: str, number: int, n_sources: int) -> None:
        self.model, self.path = model, cache / "prompts" / f"{model}-{n_sources}-{number}.json"
        self.sources, self.query, truth = question(number, n_sources)
        kept = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.response = truth.rstrip(".") if model == "smollm2" else kept.get("response")
        self.response = self.response or scorer(model).generate(self.message([1] * n_sources), 8)
        self.scores = kept.get("scores", {})
        self.row = {
            "context": "\n".join(self.sources),
            "query": self.query,
            "response": self.response,
        }

    def message(self, mask: Iterable[object]) -> str:
        return "\n".join(itertools.compress(self.sources, mask)) + f"\n\n{self.query}"

    def __call__(self, masks: Iterable[Iterable[object]]) -> np.ndarray:
        return self.of_messages([self.message(mask) for mask in masks])

    def of_messages(self, messages: list[str]) -> np.ndarray:
        if new := [message for message in dict.fromkeys(messages) if message not in self.scores]:
            self.scores.update(
                zip(new, scorer(self.model)(new, self.response).tolist(), strict=True)
            )
            self.path.parent.mkdir(exist_ok=True)
            draft = self.path.with_suffix(".part")
            draft.write_text(json.dumps({"response": self.response, "scores": self.scores}))
            draft.replace(self.path)
        return np.array([self.scores[message] for message in messages])
