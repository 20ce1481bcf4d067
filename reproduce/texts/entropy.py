"""How sure the public models are about single words, which decides what reweighting can do."""

from dataclasses import dataclass
from functools import partial

from reproduce.figures import mean_of
from reproduce.study import Lab, Summary
from reproduce.texts.models import RATES, Checkpoint, open_model, word_entropies

SURE = 0.1  # an entropy below this all but drops a sample's second term
TOKENS_A_WORD = 3.3  # with the special ones


@dataclass(frozen=True)
class Entropy:
    name: str
    models: tuple[tuple[str, Checkpoint], ...]  # each with its task
    words: int = 500

    def estimate(self, lab: Lab) -> dict[object, float]:
        cost = sum(model.token_cost for _, model in self.models)
        return {self.name: self.words * TOKENS_A_WORD * cost / RATES["f32"]}

    def _measure(self, lab: Lab, task: str, model: Checkpoint) -> Summary:
        found = word_entropies(lab, open_model(lab, model.folder(lab)), task, self.words)
        figures = {"mean": mean_of(found), "sure": mean_of(found < SURE)}
        return {"task": task, "title": model.title} | figures

    def run(self, lab: Lab) -> Summary:
        return {
            "models": [
                lab.pieces.piece((each, self.words), partial(self._measure, lab, *each))
                for each in self.models
            ]
        }
