"""shap's default explanation of a text: its Partition explainer, with its Text masker."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shap
import transformers

import shapwise
from reproduce.figures import Floats
from reproduce.texts.data import Text
from reproduce.texts.lines import Line, line_of, sum_by_word


class ShapDefault:
    """The model's calls go to shapwise's `predict`, which gives the values that a transformers
    pipeline would, several times sooner. Tokens' values are added up by word."""

    def __init__(self, folder: Path, classifier: shapwise.Explainer) -> None:
        self.classifier = classifier
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
        self.gap = self.tokenizer.sep_token  # joins a pair, since the masker never hides it
        self.explainer = shap.Explainer(self._predict, self.tokenizer, seed=0)
        self.explainer(["a warm start"], silent=True)  # shap compiles its loops

    def _predict(self, strings: Sequence[str]) -> Floats:
        sides = [[side.strip() for side in string.split(self.gap)] for string in strings]
        return self.classifier.predict([tuple(s) if len(s) > 1 else s[0] for s in sides])

    def __call__(self, text: Text) -> Line:
        joined = self.gap.join(text.sides)
        best = int(np.argmax(self._predict([joined])))
        values = self.explainer([joined], silent=True).values[0][:, best]
        offsets = self.tokenizer(joined, return_offsets_mapping=True)["offset_mapping"]
        scores = sum_by_word(joined, offsets, values, self.gap)
        return line_of(text, scores, self.classifier.outputs[best])


def explain(folder: Path, texts: Sequence[str], **options: Any) -> list[Line]:
    """A line for `shapwise.evaluate` for each text. Its words are what white space divides."""
    explainer = ShapDefault(folder, shapwise.Explainer(folder, precision="f32", **options))
    return [explainer(Text((text,), label="")) for text in texts]
